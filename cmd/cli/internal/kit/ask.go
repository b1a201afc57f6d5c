package kit

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/galgo-mq/galgo/cmd/cli/internal/lines"
)

// maxSecretSize is room for an identity provider's token.
const maxSecretSize = 16 << 10

// Consent guards a command that destroys something.
type Consent struct {
	cmd *cobra.Command
	yes bool
}

// AddYes gives cmd the flag --yes.
func AddYes(cmd *cobra.Command) *Consent {
	c := &Consent{cmd: cmd}
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask for confirmation; needed if standard input is not a terminal")
	return c
}

// Confirm returns nil if --yes was given, or a person agrees. The action is in
// the imperative, and says what is lost: "delete topic a/b, with 3 messages".
func (c *Consent) Confirm(ctx context.Context, format string, args ...any) error {
	action := Safe(fmt.Sprintf(format, args...))
	switch {
	case c.yes:
		return nil
	case !IsTyped(c.cmd.InOrStdin()):
		return Usagef("this would %s; add --yes to confirm", action)
	}
	c.cmd.PrintErrf("This will %s.\nGo on? [y/N] ", action)
	answer, err := await(ctx, func() (string, error) { return bufio.NewReader(c.cmd.InOrStdin()).ReadString('\n') })
	if err != nil {
		c.cmd.PrintErrln()
	} else if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
		return nil
	}
	return errors.New("not confirmed, so nothing was changed")
}

// await may leave read behind, as a read of standard input cannot be interrupted.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read()
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// ReadSecret returns the first line of standard input. At a terminal it asks for
// the thing named, and hides the answer.
func ReadSecret(cmd *cobra.Command, name string) (secret string, err error) {
	if keyboard, ok := cmd.InOrStdin().(*os.File); ok && IsTyped(keyboard) {
		cmd.PrintErrf("%s: ", name)
		secret, err = readHidden(cmd, int(keyboard.Fd()))
		cmd.PrintErrln()
	} else {
		var line []byte
		line, err = lines.NewReader(cmd.InOrStdin(), false, maxSecretSize).Next()
		secret = string(line)
	}
	if secret == "" && (err == nil || errors.Is(err, io.EOF)) {
		return "", fmt.Errorf("standard input has no %s", name)
	}
	return secret, err
}

func readHidden(cmd *cobra.Command, keyboard int) (string, error) {
	before, err := term.GetState(keyboard)
	if err != nil {
		return "", err
	}
	// Ctrl-C must not leave the terminal without its echo.
	ctx, release := Interruptible(cmd)
	defer release()
	defer func() { _ = term.Restore(keyboard, before) }()
	return await(ctx, func() (string, error) {
		typed, err := term.ReadPassword(keyboard)
		return string(typed), err
	})
}
