package cli

import "testing"

func TestApplyTurnsTieringOffAndOn(t *testing.T) {
	a := newApplier(t)
	a.makes(`topic "s/t" { tiering = false }`, "", "create stream s", "create topic s/t with 1 partition, tiering = false")
	a.run(`topic "s/t" {}`, "", 0, nil, "nothing to change")
	a.makes(`topic "s/t" { tiering = true }`, "", "update topic s/t: tiering from false to true")
}
