package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Of the equally strong argon2id costs that OWASP lists, this one takes the
// least memory.
const (
	hashMemoryKiB = 7 * 1024
	hashPasses    = 5
	hashLanes     = 1
	saltBytes     = 16
	keyBytes      = 32
)

// What a stored hash may ask for, so that a damaged one cannot exhaust the
// machine or match by chance.
const (
	maxHashMemoryKiB = 1 << 20
	maxHashPasses    = 64
	minKeyBytes      = 16
)

const costLayout = "m=%d,t=%d,p=%d"

var errMalformedHash = errors.New("the password hash is not an argon2id PHC string within bounds")

// passwordHash is an argon2id hash. As text it is a PHC string:
//
//	$argon2id$v=19$m=7168,t=5,p=1$SALT$KEY
type passwordHash struct {
	memoryKiB, passes uint32
	lanes             uint8
	salt, key         []byte
}

// decoyHash costs as much to check as a real hash, and matches no password.
func decoyHash() passwordHash {
	return passwordHash{
		memoryKiB: hashMemoryKiB, passes: hashPasses, lanes: hashLanes,
		salt: make([]byte, saltBytes), key: make([]byte, keyBytes),
	}
}

func hashPassword(password module.Secret) passwordHash {
	hash := decoyHash()
	rand.Read(hash.salt)
	hash.key = hash.derive(password)
	return hash
}

func (h passwordHash) derive(password module.Secret) []byte {
	return argon2.IDKey([]byte(password), h.salt, h.passes, h.memoryKiB, h.lanes, uint32(len(h.key)))
}

func (h passwordHash) matches(password module.Secret) bool {
	return subtle.ConstantTimeCompare(h.derive(password), h.key) == 1
}

func (h passwordHash) phc() string {
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$"+costLayout+"$%s$%s", h.memoryKiB, h.passes, h.lanes, encode(h.salt), encode(h.key))
}

func (h passwordHash) MarshalText() ([]byte, error) { return []byte(h.phc()), nil }

func (h *passwordHash) UnmarshalText(text []byte) error {
	parts := strings.Split(string(text), "$")
	if len(parts) != 6 {
		return errMalformedHash
	}
	var (
		parsed          passwordHash
		saltErr, keyErr error
	)
	_, costErr := fmt.Sscanf(parts[3], costLayout, &parsed.memoryKiB, &parsed.passes, &parsed.lanes)
	parsed.salt, saltErr = base64.RawStdEncoding.DecodeString(parts[4])
	parsed.key, keyErr = base64.RawStdEncoding.DecodeString(parts[5])
	wellFormed := errors.Join(costErr, saltErr, keyErr) == nil && parsed.phc() == string(text)
	withinBounds := parsed.memoryKiB <= maxHashMemoryKiB && parsed.passes >= 1 && parsed.passes <= maxHashPasses &&
		parsed.lanes >= 1 && len(parsed.key) >= minKeyBytes
	if !wellFormed || !withinBounds {
		return errMalformedHash
	}
	*h = parsed
	return nil
}
