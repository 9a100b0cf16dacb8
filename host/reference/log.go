package reference

import (
	"maps"
	"time"

	"wasmflow/host/pipeline"
)

const forgetAfter = 60 * 60 * 1000

// log is one file, with the partitions that make its watermark.
type log struct {
	source *pipeline.Source
	lines  []line
	// siblings merges the logs of the source, of which this is number index.
	siblings merge
	index    int
	mark
	partitions map[string]*partition
	// quiet is where the log stood when its last partition became idle, for as long as all are.
	quiet mark
}

type partition struct {
	highest, watermark int64
	// rose and heard are the clock when highest last rose and when a record last came.
	rose, heard int64
	timeout     int64
	idle        bool
}

func (p *partition) idleFrom() int64 { return plus(p.rose, p.timeout) }

func (l *log) newPartition() *partition {
	return &partition{highest: noTime, watermark: noTime, rose: l.clock, heard: l.clock, timeout: l.source.Watermark.Idle.From}
}

func (l *log) moveClock(clock int64) {
	before, rules := l.clock, l.source.Watermark
	l.clock = max(l.clock, clock)
	if rules == nil {
		return
	}
	if l.partitions == nil {
		l.partitions = map[string]*partition{}
		for _, literal := range rules.Expect {
			expected, _ := parseObject(`{"name":` + string(literal) + `}`) // A literal is valid JSON.
			l.partitions[spell(expected["name"])] = l.newPartition()
		}
	}
	if l.clock == noTime {
		return
	}
	due := rules.Interval > 0 && floorDiv(l.clock, rules.Interval) > floorDiv(before, rules.Interval)
	for _, p := range l.partitions {
		p.idle = l.clock >= p.idleFrom()
		if due {
			p.watermark = max(p.watermark, poll(rules, p.highest))
		}
	}
	l.settle()
	maps.DeleteFunc(l.partitions, func(_ string, p *partition) bool {
		return l.clock >= plus(max(p.idleFrom(), p.heard), forgetAfter)
	})
}

// observe shows a record to its partition's generator.
func (l *log) observe(r *record) {
	rules, now := l.source.Watermark, l.clock
	if now == noTime {
		now = time.Now().UnixMilli()
	}
	if rules == nil || r.time > plus(now, rules.MaxFuture) {
		return
	}
	name := ""
	if rules.PartitionBy != "" {
		name = spell(r.get(rules.PartitionBy))
	}
	if l.partitions[name] == nil {
		l.partitions[name] = l.newPartition()
	}
	p := l.partitions[name]
	p.heard = l.clock
	if r.time > p.highest {
		if p.idle {
			p.timeout = min(rules.Idle.To, max(p.timeout, 2*(l.clock-p.rose)))
		}
		p.highest, p.rose, p.idle = r.time, l.clock, false
	}
	p.watermark = max(p.watermark, punctuation(rules, r))
	if rules.Interval == 0 || l.clock == noTime {
		p.watermark = max(p.watermark, poll(rules, p.highest))
	}
	l.settle()
}

// settle raises the log's watermark to what its partitions allow.
func (l *log) settle() {
	rules := l.source.Watermark
	lowestActive, highest, lastIdle := endOfTime, noTime, noTime
	for _, p := range l.partitions {
		highest = max(highest, p.watermark)
		if p.idle {
			lastIdle = max(lastIdle, p.idleFrom())
		} else {
			lowestActive = min(lowestActive, p.watermark)
		}
	}
	if rules.MaxLag != pipeline.Never {
		l.watermark = max(l.watermark, plus(highest, -rules.MaxLag))
	}
	if lowestActive != endOfTime {
		l.watermark, l.quiet = max(l.watermark, lowestActive), beginning
		return
	}
	l.watermark = max(l.watermark, highest)
	if l.quiet == beginning && lastIdle != noTime {
		l.quiet = mark{l.watermark, lastIdle}
	}
	if rules.WhenQuiet == pipeline.Advance && l.quiet != beginning {
		l.watermark = max(l.watermark, plus(l.quiet.watermark, l.clock-l.quiet.clock))
	}
}
