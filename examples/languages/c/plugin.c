// This plugin has three roles: it reads event time, generates watermarks, and sums up windows.
#include <wasmflow.h>

static wf_field time_field;

static void time_setup(void) { time_field = wf_declare_field(wf_setting_text("field")); }

static int64_t assign(const wf_record *record) { return wf_get_int(record, time_field); }

// progress is what is known of a partition.
typedef struct {
	int64_t highest;
	bool seen;
} progress;

static int64_t bound;

static void watermark_setup(void) {
	bound = wf_setting_int("bound_ms");
	if (bound < 0 || bound >= INT64_C(1) << 62) {
		wf_fail("bound_ms must be 0 or more, and less than 2^62");
	}
	wf_declare_state("highest-time", 1, sizeof(progress));
}

static int64_t observe(void *state, const wf_record *record) {
	progress *p = state;
	if (!p->seen || wf_time(record) > p->highest) {
		p->highest = wf_time(record);
		p->seen = true;
	}
	return WF_NO_TIME;
}

static int64_t poll(void *state, int64_t clock) {
	const progress *p = state;
	return p->seen ? p->highest - bound - 1 : WF_NO_TIME;
}

typedef struct {
	int64_t count, sum, min, max;
} stats;

static wf_field value_field;
static wf_text label;

static void window_setup(void) {
	value_field = wf_declare_field(wf_setting_text("field"));
	label = wf_has_setting("label") ? wf_setting_text("label") : wf_text_of("");
	wf_declare_state("count-sum-min-max", 1, sizeof(stats));
}

static void merge(void *state, const void *other) {
	stats *s = state;
	const stats *more = other;
	if (s->count == 0) {
		s->min = more->min;
		s->max = more->max;
	}
	s->count += more->count;
	s->min = more->min < s->min ? more->min : s->min;
	s->max = more->max > s->max ? more->max : s->max;
	if (__builtin_add_overflow(s->sum, more->sum, &s->sum)) {
		wf_fail("the sum does not fit in 64 bits");
	}
}

static void add(void *state, const wf_record *record) {
	int64_t value = wf_get_int(record, value_field);
	merge(state, &(stats){1, value, value, value});
}

static void result(const void *state, int64_t start, int64_t end) {
	const stats *s = state;
	wf_set_int("count", s->count);
	wf_set_int("sum", s->sum);
	wf_set_int("min", s->min);
	wf_set_int("max", s->max);
	if (label.size > 0) {
		wf_set_text("label", label);
	}
}

const wf_plugin wf_exports = {
	.time = {time_setup, assign},
	.watermark = {watermark_setup, observe, poll},
	.window = {window_setup, add, merge, result},
};
