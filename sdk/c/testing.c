// Stands in for sandbox.c in a native test.
#include "guest.h"

#ifndef __wasm__

#include "wasmflow_testing.h"
#include <stdio.h>
#include <stdlib.h>

void wf_print(wf_text text) { (void)fwrite(text.data, 1, text.size, stderr); }

void *wf_more_memory(size_t size) { return malloc(size); }

static wf_arena arena;

// The entries of the last setup stay, and those after them are output.
static size_t declarations;

wf_named wf_named_int(const char *name, int64_t integer) { return (wf_named){name, wf_int_value(integer)}; }

wf_named wf_named_text(const char *name, const char *text) {
	return (wf_named){name, wf_text_value(WF_TEXT, wf_text_of(text))};
}

void wf_test_setup(void (*setup)(void), const wf_named *settings, size_t count) {
	wf_entry *entries = wf_take(&arena, count * sizeof *entries);
	for (size_t i = 0; i < count; i++) {
		entries[i] = (wf_entry){TAG_SETTING, 0, wf_text_of(settings[i].name), settings[i].value};
	}
	wf_run_setup(setup, (wf_span){entries, count});
	declarations = wf_now.count;
}

static wf_value find(wf_text name, const wf_named *members, size_t count) {
	for (size_t i = 0; i < count; i++) {
		if (wf_equals(name, members[i].name)) {
			return members[i].value;
		}
	}
	return (wf_value){WF_ABSENT, 0, {0}};
}

const wf_record *wf_test_record(int64_t time, const wf_named *members, size_t count) {
	wf_record *record = wf_take(&arena, sizeof *record + wf_now.fields * sizeof(wf_value));
	wf_value clock = find(wf_text_of("$clock"), members, count);
	*record = (wf_record){.op = OP_RECORD, .time = time, .clock = clock.kind == WF_INT ? clock.as.integer : WF_NO_TIME};
	for (size_t i = 0, field = 0; i < declarations; i++) {
		if (wf_now.entries[i].tag == TAG_FIELD) {
			record->values[field++] = find(wf_now.entries[i].name, members, count);
		}
	}
	return record;
}

// objects_after counts those that have been started once an entry is added to that many.
static size_t objects_after(size_t objects, wf_tag tag) {
	return objects + (tag == TAG_EMIT || tag == TAG_PASS || (tag == TAG_MEMBER && objects == 0));
}

size_t wf_test_objects(void) {
	size_t objects = 0;
	for (size_t i = declarations; i < wf_now.count; i++) {
		objects = objects_after(objects, wf_now.entries[i].tag);
	}
	return objects;
}

wf_value wf_test_member(size_t object, const char *name) {
	wf_value value = {WF_ABSENT, 0, {0}};
	for (size_t i = declarations, objects = 0; i < wf_now.count; i++) {
		const wf_entry *entry = &wf_now.entries[i];
		objects = objects_after(objects, entry->tag);
		if (objects == object + 1 && entry->tag == TAG_MEMBER && wf_equals(entry->name, name)) {
			value = entry->value;
		}
	}
	return value;
}

bool wf_test_timer(wf_timer timer, int64_t time) {
	wf_tag set = timer == WF_CLOCK_TIMER ? TAG_SET_CLOCK_TIMER : TAG_SET_EVENT_TIMER;
	wf_tag delete = timer == WF_CLOCK_TIMER ? TAG_DELETE_CLOCK_TIMER : TAG_DELETE_EVENT_TIMER;
	bool is_set = false;
	for (size_t i = declarations; i < wf_now.count; i++) {
		const wf_entry *entry = &wf_now.entries[i];
		if ((entry->tag == set || entry->tag == delete) && entry->value.as.integer == time) {
			is_set = entry->tag == set;
		}
	}
	return is_set;
}

wf_text wf_test_error(void) {
	wf_text error = wf_failed() ? wf_now.error : wf_text_of("");
	wf_now.error.data = NULL;
	return error;
}

#endif
