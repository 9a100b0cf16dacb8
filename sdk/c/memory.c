#include "guest.h"

enum { ALIGNMENT = 8, PAGE_BYTES = 1 << 16, MOST_BYTES = 1 << 30 };

static wf_arena lasting;

static size_t power_of_two(size_t at_least) {
	return at_least <= 1 ? 1 : (size_t)2 << (31 - __builtin_clz(at_least - 1));
}

// Blocks at least double, so all those that an arena has left behind are smaller than the one that it has.
COLD static bool renew(wf_arena *arena, size_t needed) {
	size_t size = arena->size ? 2 * arena->size : PAGE_BYTES;
	if (size < needed) {
		size = (needed + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
	}
	char *block = wf_more_memory(size);
	if (block) {
		*arena = (wf_arena){block, 0, size};
	}
	return block;
}

void *wf_try_take(wf_arena *arena, size_t size) {
	if (size > MOST_BYTES) {
		return NULL;
	}
	size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	if (size >= arena->size - arena->used && !renew(arena, size)) {
		return NULL;
	}
	arena->used += size;
	return arena->block + arena->used - size;
}

void *wf_take(wf_arena *arena, size_t size) {
	void *room = wf_try_take(arena, size);
	if (!room) {
		wf_panic(wf_text_of("out of memory"));
	}
	return room;
}

void *wf_alloc(size_t size) {
	return __builtin_memset(wf_take(wf_now.in_setup ? &lasting : &wf_now.scratch, size), 0, size);
}

wf_text wf_copy(wf_text text) {
	if (text.size == 0) {
		return wf_text_of("");
	}
	char *copy = wf_take(wf_now.in_setup ? &lasting : &wf_now.texts, text.size);
	return (wf_text){__builtin_memcpy(copy, text.data, text.size), text.size};
}

// A state that lies in the arena has room up to a power of two, so that appending takes linear time.
static size_t capacity(const wf_bytes *state) {
	bool ours = state->size > 0 && (uintptr_t)state->data - (uintptr_t)wf_now.states.block < wf_now.states.used;
	return ours ? power_of_two(state->size) : state->size;
}

void wf_resize(wf_bytes *state, size_t size) {
	if (size > capacity(state)) {
		char *data = wf_take(&wf_now.states, size > MOST_BYTES ? size : power_of_two(size));
		state->data = state->size ? __builtin_memcpy(data, state->data, state->size) : data;
	}
	if (size > state->size) {
		__builtin_memset(state->data + state->size, 0, size - state->size);
	}
	state->size = size;
}

void wf_append(wf_bytes *state, wf_text more) {
	if (more.size > 0) {
		wf_resize(state, state->size + more.size);
		__builtin_memcpy(state->data + state->size - more.size, more.data, more.size);
	}
}
