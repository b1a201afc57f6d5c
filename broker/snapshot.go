package broker

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxListedFiles keeps a snapshot well below the size of a frame.
const maxListedFiles = 10_000

// Snapshot tells only of the broker itself: no logs, no other process, and no
// module's settings, which may hold secrets. Any method of compression is
// served as deflate, which every reader has.
func (n node) Snapshot(request *wire.Snapshot) ([]byte, error) {
	files := []struct {
		part  wire.SnapshotPart
		name  string
		write func(io.Writer) error
	}{
		{wire.SnapshotFiles, "filesystem_overview", n.listFiles},
		{wire.SnapshotProcesses, "process_list", func(w io.Writer) error { return pprof.Lookup("goroutine").WriteTo(w, 1) }},
		{wire.SnapshotResources, "resource_usage", n.writeUsage},
		{wire.SnapshotTest, "test", writeText("test\n")},
		{wire.SnapshotLogs, "server_logs", writeText("Galgo keeps no logs of its own: it writes them to standard error.\n")},
		{wire.SnapshotConfig, "server_config", n.writeConfig},
	}
	method := zip.Deflate
	if request.Compression == 1 {
		method = zip.Store
	}
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, file := range files {
		if slices.Contains(request.Parts, file.part) || slices.Contains(request.Parts, wire.SnapshotAll) && file.part != wire.SnapshotTest {
			w, err := archive.CreateHeader(&zip.FileHeader{Name: file.name + ".txt", Method: method, Modified: time.Now()})
			if err == nil {
				err = file.write(w)
			}
			if err != nil {
				n.services.Logger.Error("cannot make a diagnostic snapshot", "part", file.name, "error", err)
				return nil, wire.StatusSnapshotFailed
			}
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}

func writeText(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func (n node) listFiles(w io.Writer) error {
	listed := 0
	return fs.WalkDir(os.DirFS(n.services.DataDir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil // the broker deletes files as it runs
		}
		if listed++; listed > maxListedFiles {
			fmt.Fprintln(w, "and more")
			return fs.SkipAll
		}
		if info, err := entry.Info(); err == nil {
			fmt.Fprintf(w, "%12d %s\n", info.Size(), path)
		}
		return nil
	})
}

func (n node) writeUsage(w io.Writer) error {
	var stats wire.Stats
	n.Stats(&stats)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return errors.Join(encoder.Encode(n.Status()), encoder.Encode(stats))
}

func (n node) writeConfig(w io.Writer) error {
	c := n.reloads.settings.Load()
	_, err := fmt.Fprintf(w, "data_dir: %s\nlog_level: %s\nkernel: %+v\ntopics: %+v\n", c.DataDir, c.LogLevel, c.Kernel, c.Topics)
	for _, instance := range n.instances() {
		fmt.Fprintln(w, "module:", instance.Config.ID())
	}
	return err
}
