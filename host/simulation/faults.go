package simulation

import (
	"errors"
	"time"
)

// fault is something that befalls a run as it passes a point. The error, if any, is that of the call in hand.
type fault struct {
	name   string
	strike func(r *run) error
	// overlaps is set if the next run starts while this one lives, which the lock on a state folder rules out.
	overlaps bool
}

var errInjected = errors.New("injected fault")

var faults = []fault{
	{name: "crash", strike: func(r *run) error {
		r.crash(errInjected)
		return errInjected
	}},
	{name: "error", strike: func(*run) error { return errInjected }},
	{name: "stop", strike: func(r *run) error {
		close(r.stop)
		return nil
	}},
	{name: "stall and crash", strike: func(r *run) error { // The rest of the run gets as far ahead as it can.
		time.Sleep(r.outage)
		r.crash(errInjected)
		return errInjected
	}},
	{name: "freeze and wake", overlaps: true, strike: func(r *run) error {
		r.thaw.Store(time.Now().Add(r.outage).UnixNano())
		r.giveUp()
		return nil
	}},
	{name: "takeover", overlaps: true, strike: func(r *run) error {
		r.giveUp()
		return nil
	}},
}

// point is where a fault can strike. One that is named for what has happened lies between the effect and the answer.
type point string

const (
	loading     point = "load"
	opening     point = "open"
	reading     point = "read"
	journalling point = "journal"
	journalled  point = "journalled"
	writing     point = "write"
	publishing  point = "publish"
	written     point = "written"
	settling    point = "end of replay"
	marking     point = "mark"
	marked      point = "marked"
	saving      point = "save"
	saved       point = "saved"
	closing     point = "close"
)

// points has how often a run may pass each before its fault strikes there.
var points = []struct {
	point
	passes int
}{
	{loading, 1}, {opening, 4}, {reading, 30}, {journalling, 8}, {journalled, 8}, {writing, 12}, {publishing, 60},
	{written, 12}, {settling, 3}, {marking, 8}, {marked, 8}, {saving, 4}, {saved, 4}, {closing, 2},
}

// Strike is a fault that struck.
type Strike struct{ Fault, Point string }

// Strikes lists all that can happen.
func Strikes() (all []Strike) {
	for _, f := range faults {
		for _, p := range points {
			all = append(all, Strike{f.name, string(p.point)})
		}
	}
	return all
}
