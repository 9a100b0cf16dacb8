#include "guest.h"

void wf_run_setup(void (*setup)(void), wf_span settings) {
	wf_begin_call();
	wf_now.settings = settings;
	wf_now.fields = 0;
	wf_now.in_setup = true;
	setup();
	wf_now.in_setup = false;
}

// declare returns its copy of the name.
static wf_text declare(wf_tag tag, wf_text name, int64_t number) {
	if (!wf_now.in_setup) {
		wf_panic(wf_text_of("only a setup may read settings or declare anything"));
	}
	name = wf_copy(name);
	wf_add_entry(tag, name, wf_int_value(number));
	return name;
}

wf_value wf_setting(const char *name) {
	wf_text top = {name, 0};
	while (name[top.size] && name[top.size] != '.') {
		top.size++;
	}
	declare(TAG_SETTING, top, 0);

	const wf_entry *settings = wf_now.settings.first;
	for (size_t i = 0; i < wf_now.settings.count; i++) {
		if (wf_equals(settings[i].name, name)) {
			wf_value value = settings[i].value;
			return value.kind < WF_BIG_INT ? value : wf_text_value(value.kind, wf_copy(wf_value_text(value)));
		}
	}
	return (wf_value){WF_ABSENT, 0, {0}};
}

bool wf_has_setting(const char *name) { return wf_setting(name).kind > WF_NULL; }

static void refuse(const char *name, wf_value value, const char *what) {
	if (value.kind <= WF_NULL) {
		wf_fail_with("it needs the setting ", wf_text_of(name), ", which is ", what);
	} else {
		wf_fail_with("", wf_text_of(name), " must be ", what);
	}
}

static wf_value require(const char *name, wf_kind kind, const char *what) {
	wf_value value = wf_setting(name);
	if (value.kind == kind) {
		return value;
	}
	refuse(name, value, what);
	return wf_int_value(0);
}

wf_text wf_setting_text(const char *name) { return wf_value_text(require(name, WF_TEXT, "text")); }

int64_t wf_setting_int(const char *name) { return require(name, WF_INT, "an integer").as.integer; }

bool wf_setting_bool(const char *name) { return require(name, WF_BOOL, "true or false").as.integer; }

double wf_setting_float(const char *name) {
	wf_value value = wf_setting(name);
	double number = 0;
	if (!wf_to_float(value, &number)) {
		refuse(name, value, "a number");
	}
	return number;
}

wf_field wf_declare_field(wf_text name) { return (wf_field){wf_now.fields++, declare(TAG_FIELD, name, 0)}; }

void wf_declare_state(const char *name, int64_t version, size_t size) {
	declare(TAG_STATE, wf_text_of(name), version);
	if (size > 0) {
		declare(TAG_STATE_SIZE, wf_text_of(""), (int64_t)size);
	}
}

void wf_declare_migration(const char *name, int64_t version) { declare(TAG_MIGRATES_FROM, wf_text_of(name), version); }

void wf_declare_whole_window(void) {
	declare(TAG_WHOLE_WINDOW, wf_text_of(""), 0);
	wf_now.whole_window = true;
}
