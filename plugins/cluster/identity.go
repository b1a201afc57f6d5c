package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/internal/vfs"
)

const (
	identityFile    = "identity"
	maxIdentitySize = 4096
)

// identity says whose data directory this is.
//
// The cluster's id is made after the first start, and reaches a node with the
// catalog. Until then the node goes by the first id that a peer shows, so that
// it never talks to two clusters. That is not stored, as the peer may be the stray one.
type identity struct {
	fs      vfs.FS
	cluster atomic.Pointer[string]

	mu     sync.Mutex
	path   string
	held   bool
	stored storedIdentity
}

type storedIdentity struct {
	Node    string `json:"node"`
	Cluster string `json:"cluster,omitempty"`
}

// open claims dir for a node, unless it is another's.
func (i *identity) open(dir, node string) (err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.path = filepath.Join(dir, identityFile)
	defer func() { i.held = err == nil }()
	content, err := vfs.ReadFile(i.fs, i.path, maxIdentitySize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return i.store(storedIdentity{Node: node})
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", i.path, err)
	case json.Unmarshal(content, &i.stored) != nil || i.stored.Node == "":
		return fmt.Errorf(`%s is damaged; if the directory is this node's, delete that file`, i.path)
	case i.stored.Node != node:
		return fmt.Errorf("the data directory %s belongs to node %q, and this is node %q; check --node and data_dir", filepath.Dir(dir), i.stored.Node, node)
	case i.stored.Cluster != "":
		i.cluster.Store(new(i.stored.Cluster))
	}
	return nil
}

// close ends all writing, as the directory's lock is about to go.
func (i *identity) close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.held = false
}

func (i *identity) store(next storedIdentity) error {
	content, err := json.Marshal(next)
	if err == nil {
		err = vfs.ReplaceFile(i.fs, i.path, append(content, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", i.path, err)
	}
	i.stored = next
	return nil
}

// remember stores the id that the local catalog has, if it has one.
func (i *identity) remember(cluster string) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch {
	case !i.held || cluster == "" || cluster == i.stored.Cluster:
		return nil
	case i.stored.Cluster != "":
		return fmt.Errorf("the data directory %s belongs to cluster %s, but its catalog to cluster %s; it is a mixture of two directories",
			filepath.Dir(filepath.Dir(i.path)), i.stored.Cluster, cluster)
	}
	i.cluster.Store(&cluster)
	return i.store(storedIdentity{i.stored.Node, cluster})
}

// clusterID is empty while it is not known.
func (i *identity) clusterID() string {
	if id := i.cluster.Load(); id != nil {
		return *id
	}
	return ""
}

// admit says whether this node can be of that cluster, and takes it to be from then on.
func (i *identity) admit(cluster string) bool {
	return cluster == "" || i.cluster.CompareAndSwap(nil, &cluster) || i.clusterID() == cluster
}
