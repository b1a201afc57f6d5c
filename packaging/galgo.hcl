# `galgo modules NAME` prints a module's settings, and `systemctl reload galgo`
# applies a change. Anyone can read this file: keep secrets in galgo.env.

data_dir = "/var/lib/galgo"

# With no transport block, TCP, QUIC, WebSocket and HTTP listen on loopback.
# With any, only those named do:
#
# transport "tcp"  { listen = "0.0.0.0:8090" }
# transport "http" { listen = "0.0.0.0:3000" }
