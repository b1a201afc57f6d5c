package cli

import (
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/localauth"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// announcer says where a broker listens: first to this user's client commands,
// and then to whoever waits to run them.
type announcer struct {
	cmd           *cobra.Command
	status        func() wire.NodeStatus
	clientSchemes []string
	console       *consoleFinder

	mu sync.Mutex
	// withdrawals has each announced URL. It is nil after close.
	withdrawals map[string]func()
	warned      bool
}

func newAnnouncer(cmd *cobra.Command, status func() wire.NodeStatus, clientSchemes []string, console *consoleFinder) *announcer {
	return &announcer{cmd: cmd, status: status, clientSchemes: clientSchemes, console: console, withdrawals: map[string]func(){}}
}

// update follows the listeners that have come and gone.
func (a *announcer) update() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.withdrawals == nil {
		return
	}
	status := a.status()
	var urls, added []string
	for _, instance := range status.Modules {
		urls = append(urls, instance.Listening...)
	}
	maps.DeleteFunc(a.withdrawals, func(url string, withdraw func()) bool {
		gone := !slices.Contains(urls, url)
		if gone {
			withdraw()
		}
		return gone
	})
	for _, url := range urls {
		if a.withdrawals[url] == nil {
			a.withdrawals[url], added = a.point(url, status.DataDir), append(added, url)
		}
	}
	for _, url := range added {
		a.cmd.PrintErrln("listening on", url)
	}
	for _, instance := range status.Modules {
		for _, url := range instance.Listening {
			if page := a.console.at(instance.ID, url); page != "" && slices.Contains(added, url) {
				a.cmd.PrintErrln("the console is at", page)
			}
		}
	}
}

func (a *announcer) point(url, dataDir string) (withdraw func()) {
	scheme, hostPort, _ := localauth.SplitAddr(url)
	addr, err := netip.ParseAddrPort(hostPort)
	if err != nil || !slices.Contains(a.clientSchemes, scheme) {
		return func() {}
	}
	if withdraw, err = localauth.Announce(scheme, addr, dataDir); err == nil {
		return withdraw
	}
	if !a.warned {
		a.warned = true
		a.cmd.PrintErrf("client commands need GALGO_DATA_DIR=%s to find a generated password (%v)\n", dataDir, err)
	}
	return func() {}
}

func (a *announcer) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, withdraw := range a.withdrawals {
		withdraw()
	}
	a.withdrawals = nil
}
