#include "guest.h"

wf_call wf_now;

static const wf_text no_name = {"", 0};
static const wf_value absent = {WF_ABSENT, 0, {0}};

void wf_begin_call(void) {
	wf_now.error.data = NULL;
	wf_now.event = wf_now.count = wf_now.texts.used = wf_now.states.used = 0;
}

COLD static void grow(void) {
	static wf_arena arena;
	wf_now.capacity = wf_now.capacity ? 2 * wf_now.capacity : 2048;
	wf_entry *entries = wf_take(&arena, wf_now.capacity * sizeof *entries);
	wf_now.entries = wf_now.count ? __builtin_memcpy(entries, wf_now.entries, wf_now.count * sizeof *entries) : entries;
}

INLINE void wf_add_entry(wf_tag tag, wf_text name, wf_value value) {
	if (wf_now.count == wf_now.capacity) {
		grow();
	}
	wf_now.entries[wf_now.count++] = (wf_entry){tag, wf_now.event, name, value};
}

void wf_emit(void) { wf_add_entry(TAG_EMIT, no_name, absent); }

void wf_emit_json(wf_text object) { wf_add_entry(TAG_EMIT, no_name, wf_text_value(WF_OBJECT, wf_copy(object))); }

void wf_pass(void) { wf_add_entry(TAG_PASS, no_name, absent); }

INLINE void wf_set_int(const char *name, int64_t integer) {
	wf_add_entry(TAG_MEMBER, wf_text_of(name), wf_int_value(integer));
}

INLINE void wf_set_float(const char *name, double number) {
	wf_add_entry(TAG_MEMBER, wf_text_of(name), wf_float_value(number));
}

INLINE void wf_set_bool(const char *name, bool truth) {
	wf_add_entry(TAG_MEMBER, wf_text_of(name), (wf_value){WF_BOOL, 0, {truth}});
}

INLINE void wf_set_text(const char *name, wf_text text) {
	wf_add_entry(TAG_MEMBER, wf_text_of(name), wf_text_value(WF_TEXT, wf_copy(text)));
}

void wf_remove(const char *name) { wf_add_entry(TAG_MEMBER, wf_text_of(name), absent); }

void wf_set(wf_text name, wf_value value) {
	if (value.kind == WF_ABSENT) {
		value.kind = WF_NULL;
	} else if (value.kind >= WF_BIG_INT) {
		value = wf_text_value(value.kind, wf_copy(wf_value_text(value)));
	}
	wf_add_entry(TAG_MEMBER, wf_copy(name), value);
}

void wf_set_timer(wf_timer timer, int64_t time) {
	wf_add_entry(timer == WF_CLOCK_TIMER ? TAG_SET_CLOCK_TIMER : TAG_SET_EVENT_TIMER, no_name, wf_int_value(time));
}

void wf_delete_timer(wf_timer timer, int64_t time) {
	wf_add_entry(timer == WF_CLOCK_TIMER ? TAG_DELETE_CLOCK_TIMER : TAG_DELETE_EVENT_TIMER, no_name,
	             wf_int_value(time));
}

INLINE bool wf_failed(void) { return wf_now.error.data; }

COLD void wf_fail_with(const char *before, wf_text name, const char *after, const char *last) {
	if (wf_failed()) {
		return;
	}
	wf_bytes message = {0};
	wf_append(&message, wf_text_of(before));
	wf_append(&message, name);
	wf_append(&message, wf_text_of(after));
	wf_append(&message, wf_text_of(last));
	wf_now.error = wf_copy((wf_text){message.data, message.size});
}

COLD void wf_fail(const char *message) { wf_fail_with(message, no_name, "", ""); }

void wf_log(wf_text line) {
	wf_print(line);
	wf_print(wf_text_of("\n"));
}

COLD _Noreturn void wf_panic(wf_text message) {
	wf_print(wf_text_of("panic: "));
	wf_log(message);
	__builtin_trap();
}
