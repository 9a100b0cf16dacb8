// Run with: cc @compile_flags.txt plugin_test.c ../../../sdk/c/*.c -o plugin.test && ./plugin.test
#include "plugin.c" // NOLINT(bugprone-suspicious-include)

#include <assert.h>
#include <wasmflow_testing.h>

// with makes a record that has one member.
static const wf_record *with(const char *name, int64_t value) {
	return wf_test_record(0, (wf_named[]){wf_named_int(name, value)}, 1);
}

static void time_is_the_field(void) {
	wf_test_setup(time_setup, (wf_named[]){wf_named_text("field", "ts")}, 1);
	assert(assign(with("ts", 1500)) == 1500);
}

static void the_watermark_trails_the_highest_time(void) {
	const int64_t times[] = {-50, 100, 95}, watermarks[] = {-61, 89, 89};
	wf_test_setup(watermark_setup, (wf_named[]){wf_named_int("bound_ms", 10)}, 1);
	progress p = {0};
	for (size_t i = 0; i < 3; i++) {
		observe(&p, wf_test_record(times[i], NULL, 0));
		assert(poll(&p, 0) == watermarks[i]);
	}
}

static void a_window_is_summed_up(void) {
	wf_test_setup(window_setup, (wf_named[]){wf_named_text("field", "v")}, 1);
	stats s = {0};
	add(&s, with("v", 3));
	add(&s, with("v", 9));
	add(&s, with("v", 2));
	result(&s, 0, 1000);
	assert(!wf_failed());
	assert(wf_test_member(0, "count").as.integer == 3);
	assert(wf_test_member(0, "sum").as.integer == 14);
	assert(wf_test_member(0, "min").as.integer == 2);
	assert(wf_test_member(0, "max").as.integer == 9);

	add(&s, with("v", INT64_MAX));
	assert(wf_equals(wf_test_error(), "the sum does not fit in 64 bits"));
}

int main(void) {
	time_is_the_field();
	the_watermark_trails_the_highest_time();
	a_window_is_summed_up();
}
