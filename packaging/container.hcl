# The image's /etc/galgo/galgo.hcl. Mount your own over it.

data_dir = "/var/lib/galgo"

transport "tcp"  { listen = "0.0.0.0:8090" }
transport "quic" { listen = "0.0.0.0:8080" }
transport "ws"   { listen = "0.0.0.0:8092" }
transport "http" { listen = "0.0.0.0:3000" }
