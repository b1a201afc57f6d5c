package release

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsThatOfTheLinkedGalgo(t *testing.T) {
	const galgo = "github.com/galgo-mq/galgo"
	embedding := func(replace *debug.Module) *debug.BuildInfo {
		return &debug.BuildInfo{
			Main: debug.Module{Path: "example.com/mine", Version: "v9.0.0"},
			Deps: []*debug.Module{{Path: galgo, Version: "v1.2.0", Replace: replace}},
		}
	}
	for name, test := range map[string]struct {
		build *debug.BuildInfo
		want  string
	}{
		"no record":               {nil, "0.0.0-devel"},
		"a tag":                   {&debug.BuildInfo{Main: debug.Module{Path: galgo, Version: "v1.2.3"}}, "1.2.3"},
		"no version control":      {&debug.BuildInfo{Main: debug.Module{Path: galgo, Version: "(devel)"}}, "0.0.0-devel"},
		"embedded":                {embedding(nil), "1.2.0"},
		"replaced by a directory": {embedding(&debug.Module{Path: "../galgo", Version: "(devel)"}), "0.0.0-devel"},
		"replaced by a fork":      {embedding(&debug.Module{Path: "example.com/fork", Version: "v1.2.1"}), "1.2.1"},
	} {
		if got := versionIn(test.build); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
