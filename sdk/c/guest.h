// What the SDK's own files share. Addresses in the ABI's layouts are pointers, so in a native test they are merely
// wider.
#ifndef WASMFLOW_GUEST_H
#define WASMFLOW_GUEST_H

#include "wasmflow.h"

// A call costs more in WebAssembly than most of these functions do. Link-time optimization takes them into the plugin.
#ifdef __wasm__
#define INLINE __attribute__((always_inline))
#else
#define INLINE
#endif
#define COLD __attribute__((cold, noinline))

enum { ABI_VERSION = 1 };

typedef enum { ROLE_TIME, ROLE_WATERMARK, ROLE_WINDOW, ROLE_MAP, ROLE_PROCESS, ROLE_FORMAT, ROLES } wf_role;

typedef enum {
	OP_SKIP,
	OP_RECORD,
	OP_POLL,
	OP_RECORD_AND_POLL,
	OP_MERGE,
	OP_RESULT,
	OP_EVENT_TIMER,
	OP_CLOCK_TIMER,
	OP_MIGRATE
} wf_op;

typedef enum {
	TAG_EMIT = 1,
	TAG_PASS,
	TAG_MEMBER,
	TAG_SET_EVENT_TIMER,
	TAG_DELETE_EVENT_TIMER,
	TAG_SET_CLOCK_TIMER,
	TAG_DELETE_CLOCK_TIMER,
	TAG_SETTING = 16,
	TAG_FIELD,
	TAG_STATE,
	TAG_STATE_SIZE,
	TAG_MIGRATES_FROM,
	TAG_WHOLE_WINDOW
} wf_tag;

typedef struct {
	void *first;
	size_t count;
} wf_span;

typedef struct {
	wf_role role;
	size_t stride;
	wf_span items, keys;
	uint32_t unused;
	volatile size_t at; // The host reads it after a trap.
	wf_span output;
	wf_text error;
} wf_request;

struct wf_record {
	wf_op op;
	void *state;
	int64_t time, clock;
	union {
		int64_t number;
		void *state;
		wf_span records;
	} argument;
	wf_value values[];
};

typedef struct {
	wf_tag tag;
	size_t event;
	wf_text name;
	wf_value value;
} wf_entry;

// wf_arena hands out a block in order, and takes a larger one when that is used up. Emptying it keeps the last.
typedef struct {
	char *block;
	size_t used, size;
} wf_arena;

// wf_call is what belongs to the call in hand.
typedef struct {
	wf_text error; // Its data is set once the call has failed.
	size_t event;
	wf_entry *entries;
	size_t count, capacity;
	wf_arena texts;   // For the entries and the error.
	wf_arena states;  // For wf_resize.
	wf_arena scratch; // For wf_alloc.

	// The rest is for a setup.
	bool in_setup;
	wf_span settings;
	size_t fields;
	bool whole_window;
} wf_call;

extern wf_call wf_now;

void wf_begin_call(void);
void wf_run_setup(void (*setup)(void), wf_span settings);
void wf_add_entry(wf_tag tag, wf_text name, wf_value value);
// wf_fail_with joins the parts of a message.
void wf_fail_with(const char *before, wf_text name, const char *after, const char *last);
bool wf_to_float(wf_value value, double *number);

// wf_try_take returns NULL when there is no more memory, and wf_take panics.
void *wf_try_take(wf_arena *arena, size_t size);
void *wf_take(wf_arena *arena, size_t size);
// wf_copy lasts until the host has read it, or for good in a setup.
wf_text wf_copy(wf_text text);

// These are all that differs between the sandbox and a native test.
void *wf_more_memory(size_t size);
void wf_print(wf_text text);

#endif
