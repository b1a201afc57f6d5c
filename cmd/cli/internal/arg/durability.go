package arg

import "github.com/galgo-mq/galgo/cmd/cli/internal/kit"

// CheckDurability checks the value of --durability.
func CheckDurability(durability string) error {
	if durability != "persisted" && durability != "replicated" {
		return kit.Usagef("--durability is persisted or replicated, not %q", durability)
	}
	return nil
}
