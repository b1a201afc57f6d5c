package rig

import (
	"io"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAServerThatLeavesItsCPUsIsCaught(t *testing.T) {
	given, others := SplitCPUs()
	if given == nil {
		t.Skip("it needs two CPUs")
	}
	p, err := Start(t.Context(), Command{Program: "sleep", Args: []string{"600"}, CPUs: given, Log: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Kill()
	if err := p.CheckCPUs(); err != nil {
		t.Fatal(err)
	}
	if err := unix.SchedSetaffinity(p.PID(), setOf(others)); err != nil {
		t.Fatal(err)
	}
	if p.CheckCPUs() == nil {
		t.Error("a thread on other CPUs passed")
	}
}
