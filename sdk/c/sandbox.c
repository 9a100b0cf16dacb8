// The module's exports. wf_exports is constant, so the linker inlines the plugin's functions into each role's loop.
#include "guest.h"

#ifdef __wasm__

#define EXPORT(name) __attribute__((export_name(#name))) name

_Static_assert(sizeof(wf_request) == 48 && sizeof(wf_record) == 32 && sizeof(wf_entry) == 32, "the ABI's sizes");

__attribute__((import_module("wasi_snapshot_preview1"), import_name("fd_write"))) int
wasi_write(int file, const wf_text *parts, size_t count, size_t *written);

void wf_print(wf_text text) {
	const int standard_error = 2;
	size_t written = 0;
	wasi_write(standard_error, &text, 1, &written);
}

void *wf_more_memory(size_t size) {
	size_t page = __builtin_wasm_memory_grow(0, size >> 16);
	return page == SIZE_MAX ? NULL : (void *)(page << 16); // NOLINT(performance-no-int-to-ptr)
}

static size_t process_fields;

typedef void wf_setup(void);

static wf_setup *setup_of(wf_role role) {
	wf_setup *setups[ROLES] = {
		[ROLE_TIME] = wf_exports.time.setup,       [ROLE_WATERMARK] = wf_exports.watermark.setup,
		[ROLE_WINDOW] = wf_exports.window.setup,   [ROLE_MAP] = wf_exports.map.setup,
		[ROLE_PROCESS] = wf_exports.process.setup, [ROLE_FORMAT] = wf_exports.format.setup,
	};
	return setups[role];
}

// lacks names the functions that a role which has been set up must have, unless it has them.
static const char *lacks(wf_role role) {
	const wf_plugin *p = &wf_exports;
	switch (role) {
	case ROLE_TIME:
		return p->time.assign ? NULL : "time.assign";
	case ROLE_WINDOW:
		if (wf_now.whole_window) {
			return p->window.whole_result ? NULL : "window.whole_result";
		}
		return p->window.add && p->window.merge && p->window.result ? NULL : "window.add, merge and result";
	case ROLE_MAP:
		return p->map.record ? NULL : "map.record";
	case ROLE_PROCESS:
		return p->process.record ? NULL : "process.record";
	case ROLE_FORMAT:
		return p->format.decode ? NULL : "format.decode";
	default:
		return NULL;
	}
}

static uint32_t answer(wf_request *request) {
	request->output = (wf_span){wf_now.entries, wf_now.count};
	request->error = wf_now.error;
	return wf_failed();
}

uint32_t EXPORT(wasmflow_describe)(void) {
	uint32_t description = ABI_VERSION << 16;
	for (wf_role role = 0; role < ROLES; role++) {
		description |= (setup_of(role) != NULL) << role;
	}
	return description;
}

void *EXPORT(wasmflow_buffer)(size_t size) {
	static wf_arena arena;
	arena.used = 0;
	return wf_try_take(&arena, size);
}

uint32_t EXPORT(wasmflow_configure)(wf_request *request) {
	wf_run_setup(setup_of(request->role), request->items);
	if (lacks(request->role)) {
		wf_fail_with("wf_exports needs ", wf_text_of(lacks(request->role)), "", "");
	}
	if (request->role == ROLE_PROCESS) {
		process_fields = wf_now.fields;
	}
	return answer(request);
}

INLINE static void migrate(wf_migrate *convert, wf_record *event) {
	if (convert) {
		convert(event->state, wf_value_text(event->values[0]), event->argument.number);
	} else {
		wf_fail("it declares a migration, but wf_exports has no migrate");
	}
}

INLINE static void on_format(wf_record *event, const wf_request *request) {
	wf_exports.format.decode(wf_value_text(event->values[0]));
}

INLINE static void on_time(wf_record *event, const wf_request *request) {
	event->argument.number = wf_exports.time.assign(event);
}

INLINE static void on_watermark(wf_record *event, const wf_request *request) {
	wf_op op = event->op;
	if (op == OP_MIGRATE) {
		migrate(wf_exports.watermark.migrate, event);
		return;
	}
	void *state = event->state;
	int64_t observed = WF_NO_TIME, polled = WF_NO_TIME;
	if (op != OP_POLL && wf_exports.watermark.observe) {
		observed = wf_exports.watermark.observe(state, event);
	}
	if (op != OP_RECORD && wf_exports.watermark.poll) {
		polled = wf_exports.watermark.poll(state, event->clock);
	}
	event->argument.number = observed > polled ? observed : polled;
}

INLINE static void on_window(wf_record *event, const wf_request *request) {
	if (__builtin_expect(event->op == OP_RECORD, true)) {
		wf_exports.window.add(event->state, event);
	} else if (event->op == OP_MERGE) {
		wf_exports.window.merge(event->state, event->argument.state);
	} else if (event->op == OP_RESULT) {
		wf_exports.window.result(event->state, event->time, event->clock);
	} else {
		migrate(wf_exports.window.migrate, event);
	}
}

INLINE static void on_whole_window(wf_record *event, const wf_request *request) {
	if (event->op == OP_RESULT) {
		wf_span rows = event->argument.records;
		const wf_record **records = wf_take(&wf_now.scratch, rows.count * sizeof(void *));
		for (size_t i = 0; i < rows.count; i++) {
			records[i] = (const wf_record *)((char *)rows.first + i * request->stride);
		}
		wf_exports.window.whole_result(records, rows.count, event->time, event->clock);
	} else if (wf_exports.window.check) {
		wf_exports.window.check(event);
	}
}

INLINE static void on_map(wf_record *event, const wf_request *request) { wf_exports.map.record(event); }

INLINE static void on_process(wf_record *event, const wf_request *request) {
	wf_context context = {event->argument.number, event->clock, request->keys.count, request->keys.first,
	                      event->values + process_fields};
	if (event->op == OP_RECORD) {
		wf_exports.process.record(event->state, event, &context);
	} else if (event->op == OP_MIGRATE) {
		migrate(wf_exports.process.migrate, event);
	} else if (wf_exports.process.timer) {
		wf_timer timer = event->op == OP_CLOCK_TIMER ? WF_CLOCK_TIMER : WF_EVENT_TIMER;
		wf_exports.process.timer(event->state, timer, event->time, &context);
	}
}

INLINE static void each(wf_request *request, void (*handle)(wf_record *, const wf_request *)) {
	char *next = request->items.first;
	for (size_t i = 0, count = request->items.count, stride = request->stride; i < count; i++, next += stride) {
		wf_record *event = (wf_record *)next;
		if (event->op == OP_SKIP) {
			continue;
		}
		request->at = wf_now.event = i;
		wf_now.scratch.used = 0;
		handle(event, request);
		if (wf_failed()) {
			return;
		}
	}
}

// Each role's loop is a function of its own, so that a stack trace names the role even when all else is inlined.
#define LOOP(role)                                                                                                     \
	__attribute__((noinline)) static void run_##role(wf_request *request) { each(request, on_##role); }

LOOP(format)
LOOP(time)
LOOP(watermark)
LOOP(window)
LOOP(whole_window)
LOOP(map)
LOOP(process)

uint32_t EXPORT(wasmflow_run)(wf_request *request) {
	wf_begin_call();
	switch (request->role) {
	case ROLE_TIME:
		run_time(request);
		break;
	case ROLE_WATERMARK:
		run_watermark(request);
		break;
	case ROLE_WINDOW:
		wf_now.whole_window ? run_whole_window(request) : run_window(request);
		break;
	case ROLE_MAP:
		run_map(request);
		break;
	case ROLE_PROCESS:
		run_process(request);
		break;
	default:
		run_format(request);
	}
	return answer(request);
}

#endif
