# Three nodes on one host. Each runs this file, and only --node differs.
# On three hosts, give each node its own host; the ports may then be equal.

data_dir = "galgo-cluster" # node a keeps its data in galgo-cluster/a

cluster "raft" {
  secret = env("GALGO_CLUSTER_SECRET")

  node "a" {
    host  = "127.0.0.1"
    ports = { peer = 9090, tcp = 8090, quic = 8080, ws = 8092, http = 3000 }
  }
  node "b" {
    host  = "127.0.0.1"
    ports = { peer = 9190, tcp = 8190, quic = 8180, ws = 8192, http = 3100 }
  }
  node "c" {
    host  = "127.0.0.1"
    ports = { peer = 9290, tcp = 8290, quic = 8280, ws = 8292, http = 3200 }
  }
}
