// Package keys checks what callers hand to an object store.
package keys

import (
	"fmt"
	"strings"
)

const maxKey, maxName = 512, 255

// Check refuses a key that the contract of an object store does not allow.
func Check(key string) error {
	valid := len(key) <= maxKey
	for name := range strings.SplitSeq(key, "/") {
		valid = valid && name != "" && name[0] != '.' && len(name) <= maxName &&
			strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
	}
	if !valid {
		return fmt.Errorf("%.80q is not the key of an object", key)
	}
	return nil
}

// CheckRange is [Check] for a part of an object.
func CheckRange(key string, offset, length int64) error {
	if offset < 0 || length < 0 {
		return fmt.Errorf("no object has %d bytes at offset %d", length, offset)
	}
	return Check(key)
}
