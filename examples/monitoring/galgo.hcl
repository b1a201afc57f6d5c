transport "tcp" {}
transport "http" {}

# This listener asks for no login, and its metrics name topics and groups.
transport "http" "monitoring" {
  listen          = "127.0.0.1:9464"
  monitoring_only = true
}
