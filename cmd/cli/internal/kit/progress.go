package kit

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const (
	clearLine        = "\r\x1b[K"
	progressInterval = 500 * time.Millisecond
)

// Progress keeps a line on standard error up to date, if that is a terminal and
// the work lasts. describe runs on another goroutine. stop erases the line, and
// may be called again.
func Progress(cmd *cobra.Command, describe func(elapsed time.Duration) string) (stop func()) {
	s, ok := cmd.ErrOrStderr().(*screen)
	if !ok || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	began, ticker, stopped := time.Now(), time.NewTicker(progressInterval), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				s.setStatus(describe(time.Since(began)))
			case <-stopped:
				s.setStatus("")
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
	})
}

func (s *screen) setStatus(text string) {
	width := 80
	if file, ok := s.raw.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			width = columns
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status || text != "" {
		// A line that wrapped could not be erased.
		_, _ = io.WriteString(s.raw, clearLine+fmt.Sprintf("%.*s", width-1, Safe(text)))
	}
	s.status = text != ""
}

// eraseStatus needs s.mu.
func (s *screen) eraseStatus() {
	if s.status {
		_, _ = io.WriteString(s.raw, clearLine)
		s.status = false
	}
}

// Transfer returns "12 MB of 48 MB (25%), 6.0 MB/s". total is 0 if it is unknown.
func Transfer(done, total int64, elapsed time.Duration) string {
	text := humanize.Bytes(uint64(done))
	if total > 0 {
		text += fmt.Sprintf(" of %s (%d%%)", humanize.Bytes(uint64(total)), min(100*done/total, 100))
	}
	return fmt.Sprintf("%s, %s/s", text, humanize.Bytes(uint64(float64(done)/max(elapsed.Seconds(), 1e-3))))
}
