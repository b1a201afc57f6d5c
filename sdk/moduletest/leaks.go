package moduletest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"go.uber.org/goleak"
)

// census is what the process held at one moment.
type census struct {
	goroutines goleak.Option
	files      []string
}

func takeCensus() census { return census{goleak.IgnoreCurrent(), openFiles()} }

// newcomers names what has been started or opened since, and has not ended.
func (c census) newcomers() error {
	err := goleak.Find(c.goroutines) // first, as it waits for those that are ending
	for _, file := range openFiles() {
		if !slices.Contains(c.files, file) {
			err = errors.Join(err, fmt.Errorf("an open file, %s", file))
		}
	}
	return err
}

// openFiles includes sockets. It finds none on a system without /proc.
func openFiles() (files []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if file, err := os.Readlink(link); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// catch returns the panic of call, if it has one.
func catch(call func()) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panicked: %v\n%s", value, debug.Stack())
		}
	}()
	call()
	return nil
}
