package segment

import "path/filepath"

// Sync makes the records before it durable. All of them share it, which is
// group commit.
type Sync struct {
	dir   *directory
	files []openFile
	names bool
	upTo  uint64
}

// Synced returns the index of the last durable record.
func (l *Log) Synced() uint64 { return l.synced }

// BeginSync returns a sync to run outside the shard, or nil if there is nothing
// to sync or one is under way.
func (l *Log) BeginSync() *Sync {
	if l.syncing != nil || len(l.unsynced) == 0 {
		return nil
	}
	l.syncing = &Sync{dir: l.dir, files: l.unsynced, names: !l.namesSynced, upTo: l.end.Index}
	l.unsynced, l.namesSynced = nil, true
	l.room.syncBegins()
	return l.syncing
}

// Run waits for the disk.
func (s *Sync) Run() (err error) {
	s.dir.store.Counters.Syncs.Add(1)
	for _, written := range s.files {
		if err == nil {
			err = written.handle.Sync()
		}
		written.file.release()
	}
	if err == nil && s.names {
		err = s.dir.syncNames()
	}
	return err
}

// EndSync records that the sync under way succeeded.
func (l *Log) EndSync() {
	l.synced, l.syncing = max(l.synced, l.syncing.upTo), nil
}

// syncNames makes the names of the log's files, and its own, durable.
func (d *directory) syncNames() error {
	if err := d.store.FS.SyncDir(d.path); err != nil {
		return err
	}
	return d.store.FS.SyncDir(filepath.Dir(d.path))
}
