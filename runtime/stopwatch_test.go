package runtime

import (
	"testing"
	"time"
)

func TestWorkIsTimedAndWaitingIsNot(t *testing.T) {
	var s stopwatch
	defer s.stop()
	for range 2 {
		s.lap()
		time.Sleep(untimed)
	}
	const wait = 300 * time.Millisecond
	time.Sleep(wait)
	if counted := s.lap(); !s.tied || counted >= wait {
		t.Fatalf("tied: %v, and %v was counted for a sleep", s.tied, counted)
	}
	for before, deadline := s.lap(), time.Now().Add(time.Minute); s.lap() < before+10*time.Millisecond; {
		if time.Now().After(deadline) {
			t.Fatal("work is not counted")
		}
	}
}
