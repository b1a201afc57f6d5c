package test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/surface"
)

// A fixture proves that old data and old clients still work only while nobody writes it anew.
func TestSurface(t *testing.T) {
	isFixture := regexp.MustCompile(`/testdata/(format|vectors)-`).MatchString
	var facts []string
	tree := os.DirFS("..")
	for _, dir := range []string{"broker", "sdk/wire"} {
		err := fs.WalkDir(tree, dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !isFixture(name) {
				return err
			}
			content, err := fs.ReadFile(tree, name)
			facts = append(facts, fmt.Sprintf("%s %.8x", name, sha256.Sum256(content)))
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	surface.Check(t, "fixtures", facts)
}
