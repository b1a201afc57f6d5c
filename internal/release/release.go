// Package release says which Galgo is in this program. It goes by what the go
// command records, which in a checkout is the tag or the commit.
package release

import (
	"cmp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// Version is that of Galgo's module, also in a program that embeds it.
var Version = sync.OnceValue(func() string {
	build, _ := debug.ReadBuildInfo()
	return versionIn(build)
})

func versionIn(build *debug.BuildInfo) string {
	if build != nil {
		for _, module := range append(slices.Clip(build.Deps), &build.Main) {
			// A replaced module has the version that others required, but not its code.
			if linked := cmp.Or(module.Replace, module); module.Path == "github.com/galgo-mq/galgo" && strings.HasPrefix(linked.Version, "v") {
				return linked.Version[1:]
			}
		}
	}
	return "0.0.0-devel"
}
