package cli

import (
	"log"
	"os"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
)

// logAsJSON makes entries of what the process prints beside the broker's log,
// its last error included, so that standard error holds nothing but JSON.
func logAsJSON(cmd *cobra.Command) {
	logger := hclog.New(&hclog.LoggerOptions{Name: "galgo", JSONFormat: true, Output: os.Stderr})
	cmd.Root().SetErr(notices{logger})
	log.SetFlags(0)
	log.SetOutput(logger.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn})) // libraries write there
}

// notices takes whole lines.
type notices struct{ logger hclog.Logger }

func (n notices) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		if message, isError := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "galgo: "); isError {
			n.logger.Error(message)
		} else {
			n.logger.Info(message)
		}
	}
	return len(text), nil
}
