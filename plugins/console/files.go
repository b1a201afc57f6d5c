package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed web
var web embed.FS

// policy lets the page load only its own files, and call only its own origin.
// Trusted Types with no policy make the browser refuse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes are not the machine's, as a wrong one there would keep the scripts from running.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

type file struct {
	content        []byte
	mediaType, tag string
}

// loadFiles returns the files by their paths below the prefix.
func loadFiles() (map[string]file, error) {
	files := map[string]file{}
	err := fs.WalkDir(web, "web", func(name string, entry fs.DirEntry, err error) error {
		mediaType, served := mediaTypes[path.Ext(name)]
		if err != nil || entry.IsDir() || !served {
			return err
		}
		content, err := web.ReadFile(name)
		sum := sha256.Sum256(content)
		files[strings.TrimPrefix(name, "web")] = file{content, mediaType, fmt.Sprintf(`"%x"`, sum[:12])}
		return err
	})
	files["/"] = files["/index.html"]
	return files, err
}

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache") // an upgrade must not mix old scripts with new

	name := strings.TrimPrefix(r.URL.Path, c.settings.Path)
	switch file, found := c.files[name]; {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the console takes GET and HEAD", http.StatusMethodNotAllowed)
	case name == "":
		// All addresses are relative, so that a proxy may put the listener below a path.
		header.Set("Location", "."+c.settings.Path+"/")
		w.WriteHeader(http.StatusFound)
	case !found:
		http.Error(w, "the console has no such file", http.StatusNotFound)
	default:
		header.Set("Content-Type", file.mediaType)
		header.Set("ETag", file.tag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file.content))
	}
}
