#include "guest.h"

INLINE wf_text wf_text_of(const char *string) {
	size_t size = 0;
	while (string[size]) {
		size++;
	}
	return (wf_text){string, size};
}

bool wf_equals(wf_text text, const char *string) {
	size_t same = 0;
	while (same < text.size && string[same] && string[same] == text.data[same]) {
		same++;
	}
	return same == text.size && !string[same];
}

INLINE wf_value wf_int_value(int64_t integer) { return (wf_value){WF_INT, 0, {.integer = integer}}; }

INLINE wf_value wf_float_value(double number) { return (wf_value){WF_FLOAT, 0, {.number = number}}; }

// The address is widened, since the host reads all 64 bits.
INLINE wf_value wf_text_value(wf_kind kind, wf_text text) {
	return (wf_value){kind, text.size, {.integer = (int64_t)(uintptr_t)text.data}};
}

INLINE wf_text wf_value_text(wf_value value) {
	return value.kind >= WF_BIG_INT && value.size > 0 ? (wf_text){value.as.data, value.size} : (wf_text){"", 0};
}

COLD static double from_digits(wf_text digits) {
	bool negative = digits.data[0] == '-';
	double number = 0;
	for (size_t i = negative; i < digits.size; i++) {
		number = number * 10 + (digits.data[i] - '0');
	}
	return negative ? -number : number;
}

INLINE bool wf_to_float(wf_value value, double *number) {
	switch (value.kind) {
	case WF_INT:
		*number = (double)value.as.integer;
		return true;
	case WF_FLOAT:
		*number = value.as.number;
		return true;
	case WF_BIG_INT:
		*number = from_digits(wf_value_text(value));
		return true;
	default:
		return false;
	}
}

INLINE int64_t wf_time(const wf_record *record) { return record->time; }

INLINE int64_t wf_clock(const wf_record *record) { return record->clock; }

INLINE wf_value wf_get(const wf_record *record, wf_field field) { return record->values[field.index]; }

// The name comes in parts, which spares each caller a copy of it on its stack.
COLD static void is_not(const char *name, size_t size, const char *what) {
	wf_fail_with("the field ", (wf_text){name, size}, " is missing, or is not ", what);
}

INLINE int64_t wf_get_int(const wf_record *record, wf_field field) {
	if (record->values[field.index].kind == WF_INT) {
		return record->values[field.index].as.integer;
	}
	is_not(field.name.data, field.name.size, "an integer");
	return 0;
}

INLINE double wf_get_float(const wf_record *record, wf_field field) {
	double number = 0;
	if (!wf_to_float(wf_get(record, field), &number)) {
		is_not(field.name.data, field.name.size, "a number");
	}
	return number;
}

INLINE wf_text wf_get_text(const wf_record *record, wf_field field) {
	if (record->values[field.index].kind == WF_TEXT) {
		return wf_value_text(wf_get(record, field));
	}
	is_not(field.name.data, field.name.size, "text");
	return wf_text_of("");
}
