package status

const (
	// lastingMs is how long a problem lasts before it is told unasked, and how long it is gone before that is told.
	lastingMs = 5000
	// A cause is told again after a pause that doubles each time, and that starts over once it has long been absent.
	firstPauseMs, longestPauseMs = 60_000, 3_600_000
)

// Herald picks the diagnoses that are worth a line in the log. Its zero value is ready.
type Herald struct {
	// cause and culprit are those of the present problem, if there is one, and since is when that last changed.
	cause   Cause
	culprit string
	since   Time
	told    map[Cause]telling
	// open is set when the last thing told was a problem.
	open bool
}

type telling struct {
	at      Time
	pauseMs int64
}

// Tells reports whether a report's sentence is to be logged: a problem that has lasted, or the end of one that was told.
func (h *Herald) Tells(r *Report) bool {
	cause, culprit := r.Cause, r.Culprit
	if r.Level != Problem {
		cause, culprit = "", ""
	}
	if h.told == nil {
		h.told, h.since = map[Cause]telling{}, r.Time
	}
	// Where many partitions lag, each is the last in its turn.
	if cause != h.cause || culprit != h.culprit && cause != Lagging {
		h.cause, h.culprit, h.since = cause, culprit, r.Time
	}
	if r.Time.Since(h.since) < lastingMs {
		return false
	}
	if cause == "" {
		over := h.open && r.Level == OK
		h.open = h.open && !over
		return over
	}
	last, known := h.told[cause]
	passedMs := r.Time.Since(last.at)
	if known && passedMs < last.pauseMs {
		return false
	}
	next := telling{r.Time, min(2*last.pauseMs, longestPauseMs)}
	if !known || passedMs > 2*longestPauseMs {
		next.pauseMs = firstPauseMs
	}
	h.told[cause], h.open = next, true
	return true
}
