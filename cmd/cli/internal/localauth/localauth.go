// Package localauth finds the root password and the certificates that a broker on
// this machine generated, so that the user who started it need not name them.
package localauth

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	credentialsFile = "root-credentials.json"
	maxFileSize     = 64 << 10
)

// Credentials are the root user's.
type Credentials struct {
	Username string `json:"username"`
	Password string `json:"password"`
	// Path is the file that they came from.
	Path string `json:"-"`
}

// Find returns the credentials of the broker that was announced at one of
// addrs, or else those in fallbackDir. Send them only through [Dial] and [Confine].
// Its error says why there is no password.
func Find(addrs []string, fallbackDir string) (Credentials, error) {
	dataDir, announced, err := dataDirAt(addrs, fallbackDir)
	if err != nil {
		return Credentials{}, err
	}
	missing := fmt.Errorf("no `galgo serve` of yours runs there, and %s holds no generated one", fallbackDir)
	if announced {
		missing = errors.New("the broker there was configured with one")
	}
	dirs := []string{dataDir}
	if isNode(dataDir) {
		dirs = append(dirs, nodesIn(filepath.Dir(dataDir))...)
		missing = errors.New("its cluster was configured with one, or another host's node generated it")
	} else if !announced {
		dirs = append(dirs, nodesIn(dataDir)...)
	}
	for _, dir := range dirs {
		found := Credentials{Path: filepath.Join(dir, "modules", "auth.builtin", credentialsFile)}
		if err := readJSON(found.Path, &found); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	return Credentials{}, missing
}

func isNode(dataDir string) bool {
	info, err := os.Stat(filepath.Join(dataDir, "cluster"))
	return err == nil && info.IsDir()
}

// nodesIn returns the data directories of a cluster's nodes on this host. Only
// the one that created the root user has its password.
func nodesIn(parent string) (dirs []string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); isNode(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Roots returns the system's authorities, and the certificates that the broker
// which [Find] would choose has made for itself. It is nil if there are none of those.
func Roots(addrs []string, fallbackDir string) (roots *x509.CertPool) {
	dataDir, _, err := dataDirAt(addrs, fallbackDir)
	if err != nil {
		return nil
	}
	modules := os.DirFS(filepath.Join(dataDir, "modules"))
	paths, _ := fs.Glob(modules, "transport.*/"+listen.GeneratedCertFile)
	for _, path := range paths {
		if roots == nil {
			system, _ := x509.SystemCertPool()
			roots = cmp.Or(system, x509.NewCertPool())
		}
		// One that cannot be read is not trusted, which the handshake then says.
		certificate, _ := fs.ReadFile(modules, path)
		roots.AppendCertsFromPEM(certificate)
	}
	return roots
}

func dataDirAt(addrs []string, fallbackDir string) (dir string, announced bool, err error) {
	err = ErrNotLoopback
	for _, addr := range addrs {
		scheme, hostPort, _ := SplitAddr(addr)
		for _, listener := range loopbackListeners(hostPort) {
			if dir, found := servedDir(scheme, listener); found {
				return dir, true, nil
			}
			err = nil
		}
	}
	return fallbackDir, false, err
}

// Save keeps a generated password where the builtin auth module, whose host is
// given, would keep it. It returns the file's path.
func Save(builtin module.Host, username string, password module.Secret) (string, error) {
	dir, err := builtin.Dir()
	if err != nil {
		return "", err
	}
	content, err := json.Marshal(Credentials{Username: username, Password: string(password)})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, credentialsFile)
	return path, vfs.ReplaceFile(vfs.OS{}, path, append(content, '\n'))
}

func readJSON[T pointer | Credentials](path string, into *T) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The decoder's own error could quote a part of a password.
	if json.NewDecoder(io.LimitReader(file, maxFileSize)).Decode(into) != nil {
		return fmt.Errorf("%s is damaged", path)
	}
	return nil
}
