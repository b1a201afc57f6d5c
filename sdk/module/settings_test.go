package module_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/galgo-mq/galgo/sdk/module"
)

type everything struct {
	Name    string           `setting:"name" help:"A name." env:"NAME"`
	Key     module.Secret    `setting:"key"`
	On      bool             `setting:"on"`
	Count   int64            `setting:"count"`
	Ratio   float64          `setting:"ratio"`
	Wait    time.Duration    `setting:"wait"`
	Size    module.Size      `setting:"size"`
	Origins []string         `setting:"origins"`
	TLS     *block           `setting:"tls"`
	Nodes   map[string]block `setting:"node"`
}

type block struct {
	Ports map[string]uint16 `setting:"ports"`
}

func (*everything) Validate() error { return nil }

func defaults() *everything {
	return &everything{Name: "n", Key: "hush", Wait: 90 * time.Second, Size: 1 << 20, Origins: []string{"a", "b"}}
}

func TestDescribe(t *testing.T) {
	got, err := module.Describe(defaults())
	want := module.Settings{
		{Key: "name", Type: "string", Help: "A name.", Variable: "NAME", Default: []string{"n"}},
		{Key: "key", Type: "string", Secret: true},
		{Key: "on", Type: "bool", Default: []string{"false"}},
		{Key: "count", Type: "int", Default: []string{"0"}},
		{Key: "ratio", Type: "float", Default: []string{"0"}},
		{Key: "wait", Type: "duration", Default: []string{"90s"}},
		{Key: "size", Type: "text", Default: []string{"1MiB"}},
		{Key: "origins", Type: "list", Default: []string{"a", "b"}},
		{Key: "tls", Type: "block", Optional: true},
		{Key: "tls.ports", Type: "map"},
		{Key: "tls.ports.*", Type: "uint"},
		{Key: "node", Type: "map"},
		{Key: "node.*", Type: "block"},
		{Key: "node.*.ports", Type: "map"},
		{Key: "node.*.ports.*", Type: "uint"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
	}
}

// The values go from a struct to a stand-in and on to another struct, as they
// do between an embedder, the broker and a plugin.
func TestValuesSurviveTheWayToAPlugin(t *testing.T) {
	settings, _ := module.Describe(defaults())
	blocks := rapid.Custom(func(t *rapid.T) block {
		if ports := rapid.MapOf(rapid.StringMatching(`[a-z][a-z.]{0,4}`), rapid.Uint16()).Draw(t, "ports"); len(ports) > 0 {
			return block{ports}
		}
		return block{}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := &everything{
			Name: rapid.String().Draw(t, "name"), Key: module.Secret(rapid.SliceOf(rapid.Byte()).Draw(t, "key")),
			On: rapid.Bool().Draw(t, "on"), Count: rapid.Int64().Draw(t, "count"),
			Ratio: rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).Draw(t, "ratio"),
			Wait:  time.Duration(rapid.Int64().Draw(t, "wait")), Size: module.Size(rapid.Uint64().Draw(t, "size")),
			Origins: append([]string(nil), rapid.SliceOf(rapid.String()).Draw(t, "origins")...),
			TLS:     rapid.Ptr(blocks, true).Draw(t, "tls"),
			Nodes:   rapid.MapOfN(rapid.StringMatching(`[a-z]{1,3}`), blocks, 1, 3).Draw(t, "nodes"),
		}
		got := defaults()
		standIn := module.Described(settings, func(values module.Values) error { return module.Fill(got, values) })
		if err := errors.Join(module.Fill(standIn, module.ValuesOf(want)), standIn.Validate()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %+v, %v\nwant %+v", got, err, want)
		}
	})
}

func TestFillNamesEachMistake(t *testing.T) {
	settings, _ := module.Describe(defaults())
	for _, c := range []module.Config{defaults(), module.Described(settings, nil)} {
		for key, items := range (module.Values{
			"other": {"x"}, "name.more": {"x"}, "name": {"a", "b"}, "count": {"1.5"}, "on": nil,
			"wait": {"30"}, "tls": {"x"}, "node.a.ports.peer": {"-1"}, "node.a.host": {"x"},
		}) {
			if wrong, ok := errors.AsType[*module.SettingError](module.Fill(c, module.Values{key: items})); !ok || wrong.Key != key {
				t.Errorf("%T took %s = %q with %v", c, key, items, wrong)
			}
		}
	}
}

func TestDefaultsInsideAnOptionalBlockComeWithIt(t *testing.T) {
	c := module.Described(module.Settings{
		{Key: "tls", Type: "block", Optional: true},
		{Key: "tls.mode", Type: "string", Default: []string{"strict"}},
		{Key: "tls.key", Type: "string", Secret: true},
	}, nil)
	if got := module.ValuesOf(c); len(got) > 0 {
		t.Errorf("the defaults are %v", got)
	}
	err := module.Fill(c, module.Values{"tls.key": {"hush"}})
	if got := module.ValuesOf(c); err != nil || !reflect.DeepEqual(got, module.Values{"tls": nil, "tls.mode": {"strict"}, "tls.key": {"hush"}}) {
		t.Errorf("got %v, %v", got, err)
	}
	if printed := fmt.Sprintf("%v %+v %#v", c, c, c); strings.Contains(printed, "hush") {
		t.Errorf("printed %s", printed)
	}
}

func TestFaultyDescriptions(t *testing.T) {
	for want, settings := range map[string]module.Settings{
		"needs a key":       {{Key: "Big", Type: "string"}},
		"described twice":   {{Key: "a", Type: "int"}, {Key: "a", Type: "int"}},
		"cannot have type":  {{Key: "a"}},
		"must come after":   {{Key: "a", Type: "int"}, {Key: "a.b", Type: "int"}},
		"are not described": {{Key: "a", Type: "map"}},
		"a whole number":    {{Key: "a", Type: "int", Default: []string{"many"}}},
		"limit of 1024":     make(module.Settings, 1025),
	} {
		if _, err := module.Describe(module.Described(settings, nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSize(t *testing.T) {
	for text, want := range map[string]module.Size{
		"2 MB": 2e6, "96MiB": 96 << 20, "1.5gib": 3 << 29, " 4096": 4096, "18446744073709551615B": math.MaxUint64,
		"1,5MB": 0, "1.024": 0, "-1": 0, "big": 0, "": 0, "99EB": 0,
	} {
		var got module.Size
		if err := got.UnmarshalText([]byte(text)); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q gave %d, %v; want %d", text, got, err, want)
		}
	}
}
