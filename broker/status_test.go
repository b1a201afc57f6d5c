package broker

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsThatOfTheLinkedGalgo(t *testing.T) {
	const galgo = "github.com/galgo-mq/galgo"
	custom := func(replacement *debug.Module) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Path: "custom", Version: "v9.0.0"}, Deps: []*debug.Module{{Path: galgo, Version: "v1.2.3", Replace: replacement}}}
	}
	for _, c := range []struct {
		what, want string
		build      *debug.BuildInfo
	}{
		{"a release", "1.2.3", &debug.BuildInfo{Main: debug.Module{Path: galgo, Version: "v1.2.3"}}},
		{"a custom build of a release", "1.2.3", custom(nil)},
		{"a custom build of a fork", "1.2.4", custom(&debug.Module{Path: "example.com/fork", Version: "v1.2.4"})},
		{"a custom build from a directory", "0.0.0-devel", custom(&debug.Module{Path: "../galgo", Version: "(devel)"})},
		{"a program with no build information", "0.0.0-devel", nil},
	} {
		if got := versionIn(c.build); got != c.want {
			t.Errorf("%s has the version %s, want %s", c.what, got, c.want)
		}
	}
}
