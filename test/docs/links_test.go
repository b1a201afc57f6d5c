// Package docs_test checks the project's Markdown pages.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fenced    = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(files fs.FS, page string) string {
	text, _ := fs.ReadFile(files, page) // what cannot be read has no anchor to link to
	return fenced.ReplaceAllString(string(text), "")
}

// anchors returns those that GitHub gives a page's headings.
func anchors(text string) (all []string) {
	seen := map[string]int{}
	for _, title := range heading.FindAllStringSubmatch(text, -1) {
		slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
		if seen[slug]++; seen[slug] > 1 {
			slug += "-" + strconv.Itoa(seen[slug]-1)
		}
		all = append(all, slug)
	}
	return all
}

func brokenLinks(files fs.FS, page string) (broken []string) {
	for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(files, page), ""), -1) {
		if strings.Contains(found[1], "://") {
			continue
		}
		file, anchor, _ := strings.Cut(found[1], "#")
		target := page
		if file != "" {
			target = path.Join(path.Dir(page), file)
		}
		if _, err := fs.Stat(files, target); err != nil || anchor != "" && !slices.Contains(anchors(prose(files, target)), anchor) {
			broken = append(broken, found[1])
		}
	}
	return broken
}

var project = os.DirFS("../..")

func pages(t *testing.T, patterns ...string) (all []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(project, pattern)
		if all = append(all, found...); len(found) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
	}
	return all
}

func TestRelativeLinksResolve(t *testing.T) {
	for _, page := range pages(t, "*.md", "*/*.md", "examples/*/*.md") {
		if broken := brokenLinks(project, page); len(broken) > 0 {
			t.Errorf("%s has the broken links %q", page, broken)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"a.md":      {Data: []byte("# One\n## `two`, too\n# One\n```sh\n# comment\n```\n")},
		"docs/b.md": {Data: []byte("[1](../a.md#two-too) [2](../a.md#one-1) [3](../a.md#comment) [4](a.md) [5](#one) `f[x](y)`")},
	}
	if broken, want := brokenLinks(files, "docs/b.md"), []string{"../a.md#comment", "a.md", "#one"}; !slices.Equal(broken, want) {
		t.Errorf("got %q, want %q", broken, want)
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := prose(project, "README.md")
	for _, page := range pages(t, "docs/*.md") {
		if !strings.Contains(readme, "]("+page+")") {
			t.Errorf("README.md does not link to %s", page)
		}
	}
}
