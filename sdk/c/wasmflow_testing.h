// Makes the arguments of a plugin's functions and reads their output, so that a native test can call them.
#ifndef WASMFLOW_TESTING_H
#define WASMFLOW_TESTING_H

#include "wasmflow.h"

// wf_named is a setting, or a member of a record.
typedef struct {
	const char *name;
	wf_value value;
} wf_named;

wf_named wf_named_int(const char *name, int64_t integer);
wf_named wf_named_text(const char *name, const char *text);

// wf_test_setup runs a role's setup, and forgets all earlier output.
void wf_test_setup(void (*setup)(void), const wf_named *settings, size_t count);
// wf_test_record has the fields that the last setup asked for. Its clock is the member $clock, if it has one.
const wf_record *wf_test_record(int64_t time, const wf_named *members, size_t count);

// wf_test_objects counts the objects that were given, and wf_test_member returns what was set in one of them.
size_t wf_test_objects(void);
wf_value wf_test_member(size_t object, const char *name);
// wf_test_timer tells whether a timer was set, and not then deleted.
bool wf_test_timer(wf_timer timer, int64_t time);
// wf_test_error returns the message of a failure, which is empty if there was none, and forgets it.
wf_text wf_test_error(void);

#endif
