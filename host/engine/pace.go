package engine

import "time"

// pace sizes epochs by time. Fast steps get large ones, for throughput. A slow step gets small ones, so that a record
// which has entered the pipeline, and the watermark behind it, are never far from the sinks.
type pace struct{ records, most int }

const (
	epochTime = 40 * time.Millisecond
	// firstEpoch is small because nothing is known yet of how slow the steps are.
	firstEpoch = 32
)

func newPace(most int) pace { return pace{min(firstEpoch, most), most} }

func (p *pace) adjust(taken int, took time.Duration) {
	fits := int(int64(taken) * int64(epochTime) / max(int64(took), 1))
	switch {
	case taken > 0 && took > epochTime:
		p.records = max(fits, p.records/8, 1)
	case taken == p.records:
		p.records = min(fits, 4*p.records, p.most)
	}
}
