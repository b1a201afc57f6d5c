package quic

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	quicgo "github.com/quic-go/quic-go"
)

// keepResetKey returns the same key at each start. With it, a broker that was
// killed tells its old clients so at their next request, and spares them a timeout.
func keepResetKey(dir string) (*quicgo.StatelessResetKey, error) {
	path := filepath.Join(dir, "reset.key")
	secret, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(secret) == 0 {
		secret = []byte(rand.Text())
		err = os.WriteFile(path, secret, 0o600)
	}
	return new(quicgo.StatelessResetKey(sha256.Sum256(secret))), err
}
