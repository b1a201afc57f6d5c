// Package secrets keeps a module's secrets out of what the broker repeats of it.
package secrets

import "github.com/galgo-mq/galgo/config"

// Hider takes the secrets out of a text.
type Hider func(text string) string

// Of returns the Hider of an instance.
func Of(configured config.Module) Hider { return configured.SecretHider() }

// In returns an error with no secret in its text, which still wraps err's causes.
func (hide Hider) In(err error) error {
	if err == nil {
		return nil
	}
	if text := hide(err.Error()); text != err.Error() {
		return &hiddenError{text, err}
	}
	return err
}

type hiddenError struct {
	text  string
	cause error
}

func (e *hiddenError) Error() string { return e.text }
func (e *hiddenError) Unwrap() error { return e.cause }
