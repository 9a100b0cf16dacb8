package runtime

import (
	goruntime "runtime"
	"time"
)

const (
	// untimed is how long a call runs before it is tied to a thread, which is too costly for every call.
	untimed = 50 * time.Millisecond
	// longestLap is the most that one lap counts for. Beyond that, the machine was probably suspended.
	longestLap = time.Second
)

// stopwatch counts the processor time of a long call. By the wall clock, a busy machine would reject good records.
type stopwatch struct {
	began         time.Time // zero before the first lap, so that a short call never reads a clock
	tied          bool
	last, elapsed time.Duration
}

// lap returns the time so far.
func (s *stopwatch) lap() time.Duration {
	switch {
	case s.tied:
		now := threadTime()
		s.last, s.elapsed = now, s.elapsed+min(now-s.last, longestLap)
	case s.began.IsZero():
		s.began = time.Now()
	case time.Since(s.began) >= untimed:
		goruntime.LockOSThread()
		s.tied, s.last = true, threadTime()
	}
	return s.elapsed
}

func (s *stopwatch) stop() {
	if s.tied {
		goruntime.UnlockOSThread()
		s.tied = false
	}
}
