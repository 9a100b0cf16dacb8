// The SDK for wasmflow plugins in C and Zig. A plugin defines wf_exports, at the end of this file.
#ifndef WASMFLOW_H
#define WASMFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A clock or a watermark that is not known, and a generator's way of giving no answer.
// Other times are in milliseconds from 1970.
static const int64_t WF_NO_TIME = INT64_MIN;

// --- Text and values

// wf_text is UTF-8 or other bytes, with no NUL at the end.
typedef struct {
	const char *data;
	size_t size;
} wf_text;

wf_text wf_text_of(const char *string);
bool wf_equals(wf_text text, const char *string);

typedef enum {
	WF_ABSENT,
	WF_NULL,
	WF_BOOL,
	WF_INT,
	WF_FLOAT,
	WF_BIG_INT, // The digits of an integer beyond 64 bits.
	WF_TEXT,
	WF_ARRAY, // As JSON.
	WF_OBJECT // As JSON.
} wf_kind;

// wf_value is a field, a setting or a member.
typedef struct {
	wf_kind kind;
	uint32_t size;
	union {
		int64_t integer; // Also a bool, as 0 or 1.
		double number;
		const char *data;
	} as;
} wf_value;

wf_value wf_int_value(int64_t integer);
wf_value wf_float_value(double number);
// kind is WF_BIG_INT or later.
wf_value wf_text_value(wf_kind kind, wf_text text);
// wf_value_text is empty for a kind before WF_BIG_INT.
wf_text wf_value_text(wf_value value);

// --- Failing, logging and memory

// wf_fail refuses the config, or rejects this one record and undoes all that it did, once the plugin's function
// returns. The first message counts. A setting or a field that is not as asked fails too, and reads as zero.
void wf_fail(const char *message);
bool wf_failed(void);
// wf_panic does the same at once, with a stack trace.
_Noreturn void wf_panic(wf_text message);
void wf_log(wf_text line);

// wf_alloc returns zeros at a multiple of 8, and never NULL. They last for good if a setup asked for them, and
// otherwise until the plugin's function returns.
void *wf_alloc(size_t size);

// --- Setup

// A config with a setting that setup never reads is refused. A name with dots reaches into lists and mappings, such
// as limits.max or tags.0. Text lasts for good.
wf_value wf_setting(const char *name);
// wf_has_setting is false for one that is absent or null. The functions after it require theirs.
bool wf_has_setting(const char *name);
wf_text wf_setting_text(const char *name);
int64_t wf_setting_int(const char *name);
double wf_setting_float(const char *name);
bool wf_setting_bool(const char *name);

typedef struct {
	size_t index;
	wf_text name;
} wf_field;

// wf_declare_field asks the host for a FIELD of each record: a name, a path with dots, one such as $subject, or $text
// for the whole record.
wf_field wf_declare_field(wf_text name);

// wf_declare_state makes each state that many bytes, which start as zeros. With a size of 0, or no such call, each
// is a wf_bytes instead. The name and version promise that every plugin which declares them has the same bytes, so
// that one can take over from another. With an empty name, only the very same module can.
void wf_declare_state(const char *name, int64_t version, size_t size);
// wf_declare_migration names another format, which the role's migrate function converts.
void wf_declare_migration(const char *name, int64_t version);
// wf_declare_whole_window has the host keep a window's records, for check and whole_result.
void wf_declare_whole_window(void);

// --- State that varies in size

// wf_bytes starts empty, and lies at a multiple of 8. Write to its data freely, but move or resize it only with
// these functions.
typedef struct {
	char *data;
	size_t size;
} wf_bytes;

// wf_resize fills new room with zeros.
void wf_resize(wf_bytes *state, size_t size);
void wf_append(wf_bytes *state, wf_text more);

// --- Records

// A record, and the text of its fields, is valid until the function that was given it returns.
typedef struct wf_record wf_record;

// wf_time is the event time. It is WF_NO_TIME in the time role.
int64_t wf_time(const wf_record *record);
// wf_clock is the arrival time, or WF_NO_TIME.
int64_t wf_clock(const wf_record *record);
// wf_get returns a field, whatever its kind. The functions after it require theirs.
wf_value wf_get(const wf_record *record, wf_field field);
int64_t wf_get_int(const wf_record *record, wf_field field);
double wf_get_float(const wf_record *record, wf_field field);
wf_text wf_get_text(const wf_record *record, wf_field field);

// --- Output

// These start an object: an empty one, one that is already JSON, or a copy of the record.
void wf_emit(void);
void wf_emit_json(wf_text object);
void wf_pass(void);

// These set a member of the object that was started last, or else of a new empty one. Text is copied, but the name is
// not: it is a literal, or lasts as one does.
void wf_set_int(const char *name, int64_t integer);
void wf_set_float(const char *name, double number);
void wf_set_bool(const char *name, bool truth);
void wf_set_text(const char *name, wf_text text);
void wf_remove(const char *name);
// wf_set copies its name too. An absent value becomes null.
void wf_set(wf_text name, wf_value value);

// --- The process role

typedef enum { WF_EVENT_TIMER, WF_CLOCK_TIMER } wf_timer;

// An event timer is due when the watermark reaches its time. Setting a timer twice sets it once.
void wf_set_timer(wf_timer timer, int64_t time);
void wf_delete_timer(wf_timer timer, int64_t time);

typedef struct {
	int64_t watermark; // That of the step, or WF_NO_TIME. A record at or before it is late.
	int64_t clock;
	size_t key_count;          // The number of FIELDs in the step's key.
	const wf_value *key_names; // Each is text.
	const wf_value *key;
} wf_context;

// --- Roles

// wf_migrate fills in a new state. format counts the role's calls of wf_declare_migration, from 0.
typedef void wf_migrate(void *state, wf_text old, size_t format);

// wf_plugin has each role whose setup is set. A function may run more than once for a record, and in any instance, so
// what it gives must depend only on its config, its arguments and its state. Only a setup may change globals.
typedef struct {
	struct {
		void (*setup)(void);
		// Turns a line or a message into any number of objects.
		void (*decode)(wf_text input);
	} format;

	struct {
		void (*setup)(void);
		int64_t (*assign)(const wf_record *record);
	} time;

	// It has a state for each partition. Both functions are optional, and answer with a watermark or WF_NO_TIME.
	struct {
		void (*setup)(void);
		int64_t (*observe)(void *state, const wf_record *record);
		int64_t (*poll)(void *state, int64_t clock);
		wf_migrate *migrate;
	} watermark;

	// A window holds its start but not its end. Both are WF_NO_TIME for a count window.
	struct {
		void (*setup)(void);
		void (*add)(void *state, const wf_record *record);
		// other has had records, of later times. state may be new.
		void (*merge)(void *state, const void *other);
		// Sets the members of the result.
		void (*result)(const void *state, int64_t start, int64_t end);
		wf_migrate *migrate;

		// After wf_declare_whole_window, these take the place of those above. check is optional, and can reject a
		// record alone. There is at least one record, in order of event time and then of reading.
		void (*check)(const wf_record *record);
		void (*whole_result)(const wf_record *const *records, size_t count, int64_t start, int64_t end);
	} window;

	struct {
		void (*setup)(void);
		// Turns a record into any number of objects.
		void (*record)(const wf_record *record);
	} map;

	// It has a state and timers for each key. Make the state as a new one is when the key needs none.
	struct {
		void (*setup)(void);
		void (*record)(void *state, const wf_record *record, const wf_context *context);
		// Optional.
		void (*timer)(void *state, wf_timer timer, int64_t time, const wf_context *context);
		wf_migrate *migrate;
	} process;
} wf_plugin;

extern const wf_plugin wf_exports;

#endif
