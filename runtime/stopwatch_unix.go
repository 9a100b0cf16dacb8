//go:build unix

package runtime

import (
	"time"

	"golang.org/x/sys/unix"
)

// threadTime is the processor time that the caller's thread has had.
func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // It fails only for an unknown clock.
	return time.Duration(now.Nano())
}
