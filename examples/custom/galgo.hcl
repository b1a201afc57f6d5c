transport "tcp" {}

transport "syslog" {
  topic = "logs/syslog"
  user  = "ingest"
}

auth "builtin" {}

auth "htpasswd" {
  file   = "users.htpasswd"
  act_as = "reader"
}
