// Package mistake collects what is wrong with a configuration, each item with
// its place, so that one run can report them all.
package mistake

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

const maxReported = 50

// Place is where a value was written. The zero Place is a program's own code.
type Place struct {
	// Source is a file, a variable or a flag.
	Source string
	// Line and Column count from 1, and are 0 outside a file.
	Line, Column int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.Source
	}
	return fmt.Sprintf("%s:%d:%d", p.Source, p.Line, p.Column)
}

// Compare orders places by file and line, with those outside files last.
func (p Place) Compare(other Place) int {
	if p.Line == 0 || other.Line == 0 {
		return cmp.Compare(other.Line, p.Line)
	}
	return cmp.Or(cmp.Compare(p.Source, other.Source), cmp.Compare(p.Line, other.Line))
}

// List is the mistakes found so far. The zero List is empty.
type List struct {
	found      []placed
	unreported int
}

type placed struct {
	at  Place
	err error
}

// Addf records a mistake. Its format is that of fmt.Errorf.
func (l *List) Addf(at Place, format string, args ...any) {
	if len(l.found) == maxReported {
		l.unreported++
		return
	}
	err := fmt.Errorf(format, args...)
	if at.Source != "" {
		err = fmt.Errorf("%s: %w", at, err)
	}
	l.found = append(l.found, placed{at, err})
}

// Err returns the mistakes one to a line, the files' first, or nil for none.
func (l *List) Err() error {
	slices.SortStableFunc(l.found, func(a, b placed) int {
		return a.at.Compare(b.at)
	})
	var errs []error
	for _, item := range l.found {
		errs = append(errs, item.err)
	}
	if l.unreported > 0 {
		errs = append(errs, fmt.Errorf("and %d more mistakes", l.unreported))
	}
	return errors.Join(errs...)
}
