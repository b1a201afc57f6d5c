package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	minSecret = 16
	maxNodes  = 32
	maxHost   = 253
	// peerPort is the key of `ports` that no transport has.
	peerPort = "peer"

	nameRule = "1 to 63 lower-case letters, digits, - or _, starting with a letter or a digit"
)

var (
	validName     = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)
	validHostName = regexp.MustCompile(`^([A-Za-z0-9_][A-Za-z0-9_-]*\.)*[A-Za-z0-9_-]*[A-Za-z_][A-Za-z0-9_-]*\.?$`)
)

// Config holds the settings of a `cluster "raft"` block.
type Config struct {
	Secret module.Secret   `setting:"secret" help:"What nodes prove to each other that they know: at least 16 random characters. It is never sent."`
	Nodes  map[string]Node `setting:"node" help:"The roster: a block for each node, labelled with the name that --node gives."`
	TLS    *TLS            `setting:"tls" help:"Encrypts the traffic between nodes. An empty block needs no certificates, as the secret authenticates the session."`
}

// Node holds the settings of a `node` block.
type Node struct {
	Host      string            `setting:"host" help:"The name or IP address at which other nodes reach this one. A name is resolved at each dial."`
	Bind      string            `setting:"bind" help:"The address that the node listens at, such as 0.0.0.0, if not its host."`
	Advertise string            `setting:"advertise" help:"The name or IP address at which clients reach the node, if not its host."`
	Ports     map[string]uint16 `setting:"ports" help:"The port for peers and for each transport, as in { peer = 9090, tcp = 8090, \"tcp.public\" = 8443 }."`
}

// TLS holds the settings of the `tls` block.
type TLS struct {
	CertFile string `setting:"cert_file" help:"A PEM file with this node's certificate, then any intermediates. It is read again when it changes."`
	KeyFile  string `setting:"key_file" help:"A PEM file with the certificate's private key."`
	CAFile   string `setting:"ca_file" help:"A PEM file with the authorities that sign the nodes' certificates. With it, each certificate must name its node's host."`
}

type mistakes []error

func (m *mistakes) add(key, format string, args ...any) {
	*m = append(*m, &module.SettingError{Key: key, Err: fmt.Errorf(format, args...)})
}

// Validate checks the settings without resolving any name.
func (c *Config) Validate() error {
	var found mistakes
	const advice = "make one with `openssl rand -hex 32`, and give every node the same"
	switch secret := string(c.Secret); {
	case secret == "":
		found.add("secret", "must be set; %s", advice)
	case strings.TrimSpace(secret) != secret:
		found.add("secret", "begins or ends with white space, such as the newline of a file")
	case len(secret) < minSecret:
		found.add("secret", "must have at least %d characters; %s", minSecret, advice)
	}
	if len(c.Nodes) == 0 || len(c.Nodes) > maxNodes {
		found.add("node", "the roster must have 1 to %d `node` blocks, not %d", maxNodes, len(c.Nodes))
	}
	taken := map[socket]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Nodes)) {
		c.Nodes[name].check(name, taken, &found)
	}
	if c.TLS != nil && *c.TLS != (TLS{}) {
		if c.TLS.CertFile == "" {
			found.add("tls.cert_file", "must name the PEM file of the node's certificate, unless the block is empty")
		}
		if c.TLS.KeyFile == "" {
			found.add("tls.key_file", "must name the PEM file of the certificate's private key, unless the block is empty")
		}
	}
	return errors.Join(found...)
}

// socket is what two listeners cannot share.
type socket struct {
	host, protocol string
	port           uint16
}

func (n Node) check(name string, taken map[socket]string, found *mistakes) {
	key := "node." + name
	if !validName.MatchString(name) {
		found.add(key, "a node's name must be %s, not %.70q", nameRule, name)
	}
	if n.Host == "" {
		found.add(key+".host", "must be the name or IP address at which other nodes reach this one")
	}
	for _, setting := range [][2]string{{"host", n.Host}, {"bind", n.Bind}, {"advertise", n.Advertise}} {
		switch address, err := netip.ParseAddr(setting[1]); {
		case setting[1] == "":
		case err != nil && (len(setting[1]) > maxHost || !validHostName.MatchString(setting[1])):
			found.add(key+"."+setting[0], "must be a name or an IP address, with no port, scheme or brackets, not %.70q", setting[1])
		case address.IsUnspecified() && setting[0] != "bind":
			found.add(key+"."+setting[0], "nobody can connect to %s; to listen on every address, set `bind` to it", address)
		}
	}
	if _, has := n.Ports[peerPort]; !has {
		found.add(key+".ports", "must have the port for other nodes, as in { peer = 9090, tcp = 8090 }")
	}
	for _, listener := range slices.Sorted(maps.Keys(n.Ports)) {
		transport, instance, second := strings.Cut(listener, ".")
		at, portKey := socket{canonical(n.Host), protocolOf(transport), n.Ports[listener]}, key+".ports."+listener
		switch {
		case !validName.MatchString(transport) || (second && (transport == peerPort || !validName.MatchString(instance))):
			found.add(portKey, `%.70q must be "peer" or name a transport, as "tcp" and "tcp.public" do`, listener)
		case at.port == 0:
			found.add(portKey, "must be from 1 to 65535, as others have to find it")
		case taken[at] != "":
			found.add(portKey, "port %d on %s is also %s", at.port, n.Host, taken[at])
		default:
			taken[at] = fmt.Sprintf("the %s port of node %q", listener, name)
		}
	}
}

// protocolOf gives a transport that it does not know a protocol of its own.
func protocolOf(transport string) string {
	switch transport {
	case peerPort, "ws", "http":
		return "tcp"
	default:
		return transport
	}
}

// canonical makes the spellings of one host equal, as far as it can without resolving them.
func canonical(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	if host = strings.TrimSuffix(strings.ToLower(host), "."); host == "localhost" {
		return "127.0.0.1"
	}
	return host
}

func (c *Config) roster() []replication.Node {
	var roster []replication.Node
	for _, name := range slices.Sorted(maps.Keys(c.Nodes)) {
		n := c.Nodes[name]
		roster = append(roster, replication.Node{
			Name: name, Host: n.Host, Bind: cmp.Or(n.Bind, n.Host), Advertise: cmp.Or(n.Advertise, n.Host), Ports: maps.Clone(n.Ports),
		})
	}
	return roster
}
