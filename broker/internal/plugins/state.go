package plugins

import (
	"context"
	"errors"
	"sync"

	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

// receipt lends a process the context of a request, for its commit.
type receipt struct {
	// mu is held during a commit, which writes its outcome into the request.
	mu sync.Mutex
	// ctx is nil once the request has gone on.
	ctx context.Context
}

// lend returns the id of a receipt that is good until settle returns.
func (s *services) lend(ctx context.Context) (id uint64, settle func(), err error) {
	lent := &receipt{ctx: ctx}
	id, err = s.receipts.add(lent)
	return id, func() {
		s.receipts.remove(id)
		lent.mu.Lock()
		defer lent.mu.Unlock()
		lent.ctx = nil
	}, err
}

var errStaleReceipt = errors.New("the call that had this receipt is over")

func (s *services) CommitState(ctx context.Context, r *pluginv1.CommitStateRequest) (*pluginv1.CommitStateResponse, error) {
	if r.Receipt != 0 {
		lent, found := s.receipts.get(r.Receipt)
		if !found {
			return nil, errStaleReceipt
		}
		lent.mu.Lock()
		defer lent.mu.Unlock()
		if ctx = lent.ctx; ctx == nil {
			return nil, errStaleReceipt
		}
	}
	version, err := s.host.State().Commit(ctx, bridge.DecodeChange(r))
	return &pluginv1.CommitStateResponse{Version: version}, err
}

func (s *services) GetState(ctx context.Context, r *pluginv1.GetStateRequest) (*pluginv1.GetStateResponse, error) {
	entry, err := s.host.State().Get(ctx, r.Key)
	return &pluginv1.GetStateResponse{Entry: bridge.EncodeEntry(entry)}, err
}

func (s *services) ListState(ctx context.Context, r *pluginv1.ListStateRequest) (*pluginv1.ListStateResponse, error) {
	entries, err := s.host.State().List(ctx, r.Prefix)
	return &pluginv1.ListStateResponse{Entries: bridge.Map(entries, bridge.EncodeEntry)}, err
}

func (s *services) WatchState(_ *pluginv1.WatchStateRequest, call pluginv1.Host_WatchStateServer) error {
	changed := s.host.State().Watch(call.Context())
	for {
		if err := call.Send(&pluginv1.WatchStateResponse{}); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-call.Context().Done():
			return nil
		}
	}
}
