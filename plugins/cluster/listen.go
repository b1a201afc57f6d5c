package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/plugins/cluster/internal/mesh"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

func peerAddress(host string, node replication.Node) string {
	return net.JoinHostPort(host, strconv.Itoa(int(node.Ports[peerPort])))
}

func listenForPeers(ctx context.Context, self replication.Node) (net.Listener, error) {
	network, address := "tcp", peerAddress(self.Bind, self)
	if bind, err := netip.ParseAddr(self.Bind); err == nil && bind.Is4() {
		network = "tcp4" // Or Go takes 0.0.0.0 to mean every IPv6 address too.
	}
	listener, err := new(net.ListenConfig).Listen(ctx, network, address)
	if err == nil {
		return listener, nil
	}
	advice := "check --node; if the node's host is not an address of this machine, set its `bind`"
	if errors.Is(err, syscall.EADDRINUSE) {
		advice = "check --node, and that the node is not running already"
	}
	if failed, is := errors.AsType[*net.OpError](err); is {
		err = failed.Err
	}
	return nil, fmt.Errorf("node %q cannot listen for peers at %s: %w; %s", self.Name, address, err, advice)
}

// secure returns nil for plain text.
func (c *cluster) secure() (*mesh.TLS, error) {
	settings := c.settings.TLS
	if settings == nil {
		return nil, nil
	}
	if settings.CertFile == "" {
		return mesh.SelfSigned()
	}
	keys, err := listen.WatchKeys(keysHost{c.host, c}, listen.TLS{CertFile: settings.CertFile, KeyFile: settings.KeyFile, ClientCAFile: settings.CAFile})
	if err != nil {
		return nil, inOurTerms(err)
	}
	c.keys = keys
	return &mesh.TLS{Keys: func() (tls.Certificate, *x509.CertPool) {
		current := keys.Config()
		return current.Certificates[0], current.ClientCAs
	}}, nil
}

// keysHost makes the state of the TLS files one part of the module's health.
type keysHost struct {
	module.Host
	cluster *cluster
}

func (keysHost) Logger() hclog.Logger { return hclog.NewNullLogger() }

func (h keysHost) ReportHealth(err error) {
	if err != nil {
		err = inOurTerms(err)
		h.Host.Logger().Error("the TLS files need attention", "error", err)
	}
	h.cluster.keysProblem.Store(&err)
}

func inOurTerms(err error) error {
	return errors.New(strings.Replace(err.Error(), "tls.client_ca_file", "tls.ca_file", 1))
}
