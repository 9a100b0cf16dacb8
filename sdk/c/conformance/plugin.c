// This is the C form of the conformance plugin, which abi/vectors/README.md describes.
#include <wasmflow.h>

static void obey(wf_text order) {
	if (wf_equals(order, "error")) {
		wf_fail("asked to fail");
	} else if (wf_equals(order, "panic")) {
		wf_panic(wf_text_of("asked to panic"));
	} else if (wf_equals(order, "loop")) {
		for (;;) {
		}
	}
}

// Every role but format reads these two first, so the roles of one instance can share them.
static wf_field v, order;

static void declare_fields(void) {
	v = wf_declare_field(wf_has_setting("field") ? wf_setting_text("field") : wf_text_of("v"));
	order = wf_declare_field(wf_text_of("do"));
}

static wf_text bytes_of(const wf_record *record, wf_field field) { return wf_value_text(wf_get(record, field)); }

static wf_text text_of(const wf_bytes *state) { return (wf_text){state->data, state->size}; }

static void no_setup(void) {}

static void decode(wf_text input) {
	for (size_t start = 0, end = 0; end <= input.size && !wf_failed(); end++) {
		if (end < input.size && input.data[end] != ',') {
			continue;
		}
		wf_text piece = {input.data + start, end - start};
		start = end + 1;
		if (piece.size > 0) {
			wf_emit();
			wf_set_text("text", piece);
			wf_set_int("bytes", piece.size);
			obey(piece);
		}
	}
}

static int64_t assign(const wf_record *record) {
	int64_t time = wf_get(record, v).kind == WF_ABSENT ? wf_clock(record) : wf_get_int(record, v);
	obey(bytes_of(record, order));
	return time;
}

typedef struct {
	int64_t highest, records;
} progress;

static int64_t bound;

static void watermark_setup(void) {
	declare_fields();
	bound = wf_setting_int("bound_ms");
	wf_declare_state("highest-count", 1, sizeof(progress));
}

static int64_t observe(void *state, const wf_record *record) {
	progress *p = state;
	if (++p->records == 1 || wf_time(record) > p->highest) {
		p->highest = wf_time(record);
	}
	obey(bytes_of(record, order));
	return wf_get(record, v).kind == WF_INT ? wf_get_int(record, v) : WF_NO_TIME;
}

static int64_t poll(void *state, int64_t clock) {
	const progress *p = state;
	return p->records ? p->highest - bound - 1 : clock;
}

static void declare_text(void) {
	wf_declare_state("text", 2, 0);
	wf_declare_migration("text", 1);
}

static void migrate_text(void *state, wf_text old, size_t format) {
	wf_append(state, old);
	wf_append(state, old);
	obey(old);
}

typedef struct {
	int64_t count, sum;
} total;

static bool varying;

static void window_setup(void) {
	declare_fields();
	wf_text kind = wf_value_text(wf_setting("kind"));
	varying = wf_equals(kind, "varying");
	if (varying) {
		declare_text();
	} else if (wf_equals(kind, "whole")) {
		wf_declare_whole_window();
	} else {
		wf_declare_state("count-sum", 2, sizeof(total));
		wf_declare_migration("count-sum", 1);
	}
}

static void merge(void *state, const void *other) {
	if (varying) {
		wf_append(state, text_of(other));
		obey(text_of(state));
		return;
	}
	total *t = state;
	const total *more = other;
	*t = (total){t->count + more->count, t->sum + more->sum};
}

static void add(void *state, const wf_record *record) {
	if (varying) {
		wf_append(state, bytes_of(record, v));
	} else {
		total *t = state;
		*t = (total){t->count + 1, t->sum + wf_get_int(record, v)};
	}
	obey(bytes_of(record, order));
}

static void result(const void *state, int64_t start, int64_t end) {
	if (varying) {
		wf_set_text("text", text_of(state));
		obey(text_of(state));
		return;
	}
	const total *t = state;
	wf_set_int("count", t->count);
	wf_set_int("sum", t->sum);
	wf_set_int("start", start);
	wf_set_int("end", end);
}

static void migrate_window(void *state, wf_text old, size_t format) {
	int32_t narrow[2];
	if (varying) {
		migrate_text(state, old, format);
	} else if (old.size == sizeof narrow) {
		__builtin_memcpy(narrow, old.data, sizeof narrow);
		*(total *)state = (total){narrow[0], narrow[1]};
	} else {
		wf_fail("the old state has the wrong size");
	}
}

static void check(const wf_record *record) {
	if (wf_get(record, v).kind <= WF_NULL) {
		wf_fail("no value");
	}
	obey(bytes_of(record, order));
}

static void whole_result(const wf_record *const *records, size_t count, int64_t start, int64_t end) {
	wf_bytes joined = {0};
	for (size_t i = 0; i < count; i++) {
		wf_append(&joined, bytes_of(records[i], v));
	}
	wf_set_text("text", text_of(&joined));
	wf_set(wf_text_of("first"), wf_get(records[0], v));
	wf_set_int("time", wf_time(records[0]));
	wf_set_int("clock", wf_clock(records[0]));
	wf_set_int("end", end);
	obey(text_of(&joined));
}

static struct {
	wf_field whole;
	wf_text text;
	int64_t number;
	double ratio;
	bool flag;
	wf_value nested;
} mapper;

static void map_setup(void) {
	declare_fields();
	mapper.whole = wf_declare_field(wf_text_of("$text"));
	mapper.text = wf_has_setting("text") ? wf_setting_text("text") : wf_text_of("");
	mapper.number = wf_has_setting("nested.list.1") ? wf_setting_int("nested.list.1") : 0;
	mapper.ratio = wf_has_setting("ratio") ? wf_setting_float("ratio") : 0;
	mapper.flag = wf_has_setting("flag") && wf_setting_bool("flag");
	mapper.nested = wf_setting("nested");
}

static void map(const wf_record *record) {
	wf_text asked = bytes_of(record, order);
	if (wf_equals(asked, "amend")) {
		wf_pass();
		wf_set_int("v", 1);
		wf_remove("do");
		wf_set_int("v", 2);
	} else if (wf_equals(asked, "copy")) {
		wf_emit_json(bytes_of(record, mapper.whole));
		wf_emit();
		wf_pass();
	} else if (wf_equals(asked, "parse")) {
		wf_emit_json(bytes_of(record, v));
	} else if (wf_equals(asked, "echo")) {
		wf_set_int("kind", wf_get(record, v).kind);
		wf_set(wf_text_of("value"), wf_get(record, v));
		wf_set_int("time", wf_time(record));
	} else if (wf_equals(asked, "config")) {
		wf_set_text("text", mapper.text);
		wf_set_int("number", mapper.number);
		wf_set_float("ratio", mapper.ratio);
		wf_set_bool("flag", mapper.flag);
		wf_set(wf_text_of("nested"), mapper.nested);
	} else if (!wf_equals(asked, "drop")) {
		wf_pass();
	}
	obey(asked);
}

static void process_setup(void) {
	declare_fields();
	declare_text();
}

static void report(const char *event, int64_t time, const wf_bytes *state, const wf_context *context) {
	for (size_t i = 0; i < context->key_count; i++) {
		wf_set(wf_value_text(context->key_names[i]), context->key[i]);
	}
	wf_set_text("event", wf_text_of(event));
	wf_set_int("time", time);
	wf_set_int("watermark", context->watermark);
	wf_set_int("clock", context->clock);
	wf_set_text("state", text_of(state));
}

static void process(void *state, const wf_record *record, const wf_context *context) {
	wf_text asked = bytes_of(record, order);
	wf_append(state, bytes_of(record, v));
	if (wf_equals(asked, "report")) {
		report("record", wf_time(record), state, context);
	} else if (wf_equals(asked, "clear")) {
		wf_resize(state, 0);
	} else if (wf_equals(asked, "delete")) {
		wf_delete_timer(WF_EVENT_TIMER, wf_time(record));
		wf_delete_timer(WF_CLOCK_TIMER, context->clock);
	} else {
		wf_pass();
		wf_set_timer(WF_EVENT_TIMER, wf_time(record) + 10);
		wf_set_timer(WF_CLOCK_TIMER, context->clock + 10);
	}
	obey(asked);
}

static void on_timer(void *state, wf_timer timer, int64_t time, const wf_context *context) {
	report(timer == WF_CLOCK_TIMER ? "clock timer" : "event timer", time, state, context);
	obey(text_of(state));
}

const wf_plugin wf_exports = {
	.format = {no_setup, decode},
	.time = {declare_fields, assign},
	.watermark = {watermark_setup, observe, poll},
	.window = {window_setup, add, merge, result, migrate_window, check, whole_result},
	.map = {map_setup, map},
	.process = {process_setup, process, on_timer, migrate_text},
};
