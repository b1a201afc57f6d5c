package moduletest

import (
	"slices"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Names lists every check.
func Names() (names []string) {
	for _, c := range slices.Concat(moduleChecks, transportChecks, objectChecks) {
		names = append(names, c.name)
	}
	return names
}

// RunOne runs one check, which gives up a wait after patience.
func RunOne(t testing.TB, name string, patience time.Duration, launch Launcher, factory module.Factory, dial Dialer) {
	c := slices.Concat(moduleChecks, transportChecks, objectChecks)[slices.Index(Names(), name)]
	subject{launch, factory, nil, dial, patience}.runOne(t, c)
}
