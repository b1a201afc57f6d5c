package consensus

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// record is what a replica must remember beside its log. It is kept apart from
// the log, so that it tells of a log that was lost.
type record struct {
	term, vote uint64
	// floor is a committed record that the log has had synced.
	floor position
	// created is the catalog's command that made the log.
	created uint64
	// volatile says that the replica may have acknowledged records that are not
	// synced, and suspect that it may have lost something.
	volatile, suspect bool
}

const (
	votesFormat  = 1
	recordSize   = 20 + 5*8 + 2
	maxVotesSize = 64 << 20
	// trustNone is the trust of a node that has not yet caught up with the catalog.
	trustNone = math.MaxUint64
)

// votes is the file of every replica's record. It is replaced whole, and all
// the changes that come during one save share the next.
//
//	format, boot id, trusted after, list of (log, record), checksum
type votes struct {
	config *Config
	path   string
	// durable is the last change that is saved.
	durable atomic.Uint64

	mu      sync.Mutex
	records map[replication.LogID]record
	// trustedAfter is a command of the catalog. This node has never lost or
	// dropped a log that was made after it, so one that has no record is new.
	trustedAfter uint64
	changes      uint64
	saving       bool
	failure      error
	// waiting has at most one function for each group.
	waiting []func()
	closed  func()
}

type storedRecord struct {
	id replication.LogID
	record
}

type storedVotes struct {
	format, trustedAfter uint64
	bootID               string
	records              []storedRecord
}

func (s *storedVotes) code(c *coder) {
	c.numbers(&s.format)
	c.text(&s.bootID)
	c.numbers(&s.trustedAfter)
	list(c, &s.records, recordSize, func(r *storedRecord) {
		c.log(&r.id)
		c.numbers(&r.term, &r.vote, &r.floor.term, &r.floor.index, &r.created)
		c.flag(&r.volatile)
		c.flag(&r.suspect)
	})
}

func (v *votes) load(config *Config, path string) error {
	v.config, v.path, v.records, v.trustedAfter = config, path, map[replication.LogID]record{}, trustNone
	content, err := vfs.ReadFile(config.FS, path, maxVotesSize)
	end := len(content) - 8
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case end < 0 || binary.LittleEndian.Uint64(content[end:]) != wire.Checksum(content[:end]):
		config.Logger.Error("the file of votes is damaged, so each replica here waits for the others to vouch for it", "file", path)
		return nil
	}
	var stored storedVotes
	c := coder{r: fields.NewReader(content[:end])}
	if stored.code(&c); c.r.Finish() != nil || stored.format != votesFormat {
		return fmt.Errorf("%s was written by a newer Galgo: run that one", path)
	}
	v.trustedAfter = stored.trustedAfter
	rebooted := config.BootID == "" || config.BootID != stored.bootID
	for _, r := range stored.records {
		r.suspect = r.suspect || r.volatile && rebooted
		v.records[r.id] = r.record
	}
	// The last process may have died before it synced the name, or the file that is
	// read here could still turn back into the one before it.
	return vfs.ReplaceFile(config.FS, path, v.encode())
}

func (v *votes) encode() []byte {
	stored := storedVotes{format: votesFormat, bootID: v.config.BootID, trustedAfter: v.trustedAfter}
	stored.records = make([]storedRecord, 0, len(v.records))
	for id, r := range v.records {
		stored.records = append(stored.records, storedRecord{id, r})
	}
	c := coder{w: make(fields.Writer, 0, 128+recordSize*len(v.records))}
	stored.code(&c)
	c.w.U64(wire.Checksum(c.w))
	return c.w
}

// get also says whether a log with no record is sure never to have had one.
func (v *votes) get(id replication.LogID, created uint64) (r record, known, trusted bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	r, known = v.records[id]
	return r, known, created > v.trustedAfter
}

// put returns the number of the change, which the next flush saves.
func (v *votes) put(id replication.LogID, r record) uint64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.records[id] = r
	v.changes++
	return v.changes
}

// trust notes that a node with no past has the catalog up to an index, and so
// all that it could have known before.
func (v *votes) trust(index uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.trustedAfter == trustNone {
		v.trustedAfter = index
		v.changes++
	}
}

func (v *votes) remove(id replication.LogID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if r, known := v.records[id]; known {
		delete(v.records, id)
		v.trustedAfter = max(v.trustedAfter, r.created)
		v.changes++
	}
}

func (v *votes) logs() []replication.LogID {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.records))
}

// await calls saved, never from within, after the next save that succeeds.
func (v *votes) await(saved func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.waiting = append(v.waiting, saved); v.failure == nil {
		v.startSave()
	}
}

// flush saves what has changed, and tries again after a failure.
func (v *votes) flush() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changes > v.durable.Load() || len(v.waiting) > 0 {
		v.startSave()
	}
}

// close saves once more, and then calls done.
func (v *votes) close(done func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = done
	v.startSave()
}

func (v *votes) startSave() {
	if !v.saving {
		v.saving = true
		v.config.Executor.Go(executor.Vote, v.save)
	}
}

func (v *votes) save() {
	v.mu.Lock()
	changes, waiting, closed := v.changes, v.waiting, v.closed
	var content []byte
	if v.waiting = nil; changes > v.durable.Load() {
		content = v.encode()
	}
	v.mu.Unlock()

	var err error
	if content != nil {
		err = vfs.ReplaceFile(v.config.FS, v.path, content)
	}

	v.mu.Lock()
	if err == nil {
		v.durable.Store(changes)
	} else {
		if v.waiting, waiting = append(waiting, v.waiting...), nil; v.failure == nil {
			v.config.Logger.Error("cannot save terms and votes, so this node takes no part in elections", "error", err)
		}
	}
	// After the last save, saving stays set: the directory is no longer ours.
	v.failure, v.saving = err, closed != nil
	if v.closed != nil || err == nil && len(v.waiting) > 0 {
		v.startSave()
	}
	v.mu.Unlock()
	for _, saved := range waiting {
		saved()
	}
	if closed != nil {
		closed()
	}
}

func (v *votes) problem() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.failure
}
