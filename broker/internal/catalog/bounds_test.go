package catalog

import (
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestALoginBeyondTheBoundOnSessionsIsRetriable(t *testing.T) {
	c, run, mustRun := newRunner(t)
	login := Command{Login: &Login{Auth: "a"}}
	for range MaxSessions {
		mustRun(login)
	}
	last := c.LastOutcome().ID
	if status := run(login); status != wire.StatusNotAccepted {
		t.Errorf("a further login got %v", status)
	}
	mustRun(Command{EndSessions: &EndSessions{Numbers: []uint64{last}}})
	mustRun(login)
}
