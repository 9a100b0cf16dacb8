package runtime

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getThreadTimes = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetThreadTimes")

// threadTime is the processor time that the caller's thread has had.
func threadTime() time.Duration {
	var times struct{ created, exited, kernel, user int64 } // In units of 100 ns.
	_, _, _ = getThreadTimes.Call(uintptr(windows.CurrentThread()), uintptr(unsafe.Pointer(&times.created)),
		uintptr(unsafe.Pointer(&times.exited)), uintptr(unsafe.Pointer(&times.kernel)), uintptr(unsafe.Pointer(&times.user)))
	return time.Duration(times.kernel+times.user) * 100
}
