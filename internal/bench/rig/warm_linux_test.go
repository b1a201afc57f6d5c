package rig

import (
	"os"
	"testing"
)

func TestWarmedMemoryIsTouchedAndLeftFree(t *testing.T) {
	const size = 64<<20 + 1 // the last block is under a page
	if err := ResetPeak(os.Getpid()); err != nil {
		t.Fatal(err)
	}
	release, err := WarmMemory(size)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	peak, err := PeakResident(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	now, err := Resident(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	if peak < now+size/2 {
		t.Errorf("%d bytes are resident, after a peak of %d", now, peak)
	}
}
