// Package segment keeps one partition's log of records in segment files.
// docs/storage.md gives the format.
//
// A Log is owned by its shard, and only appends and truncates there. Whatever
// may wait for the disk is handed out as a value to run elsewhere: a View to
// read, a Sync, a Save of a checkpoint. A record is durable once a Sync that
// began after it has succeeded. After a failed Sync the Log must be closed and
// opened again.
//
// The package knows the envelope of every record and the body of a batch. What
// the other bodies and a checkpoint's sections mean is the caller's business.
package segment
