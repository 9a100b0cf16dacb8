//! This plugin has three roles: it reads event time, generates watermarks, and sums up windows.
//! Test it with: zig test -lc $(cat compile_flags.txt) plugin.zig ../../../sdk/c/*.c

const std = @import("std");
const c = @cImport(@cInclude("wasmflow_testing.h"));

const Record = ?*const c.wf_record;

export const wf_exports: c.wf_plugin = .{
    .time = .{ .setup = time.setup, .assign = time.assign },
    .watermark = .{ .setup = watermark.setup, .observe = watermark.observe, .poll = watermark.poll },
    .window = .{ .setup = window.setup, .add = window.add, .merge = window.merge, .result = window.result },
};

pub const panic = std.debug.FullPanic(reportPanic);

fn reportPanic(message: []const u8, _: ?usize) noreturn {
    c.wf_panic(.{ .data = message.ptr, .size = message.len });
    @trap();
}

/// Gives a state its type. The host aligns each one, so there is no need to check.
fn as(Pointer: type, state: anytype) Pointer {
    @setRuntimeSafety(false);
    return @ptrCast(@alignCast(state));
}

const time = struct {
    var field: c.wf_field = .{};

    fn setup() callconv(.c) void {
        field = c.wf_declare_field(c.wf_setting_text("field"));
    }

    fn assign(record: Record) callconv(.c) i64 {
        return c.wf_get_int(record, field);
    }
};

const watermark = struct {
    /// What is known of a partition.
    const Progress = extern struct { highest: i64 = 0, seen: bool = false };

    var bound: i64 = 0;

    fn setup() callconv(.c) void {
        bound = c.wf_setting_int("bound_ms");
        if (bound < 0 or bound >= 1 << 62) c.wf_fail("bound_ms must be 0 or more, and less than 2^62");
        c.wf_declare_state("highest-time", 1, @sizeOf(Progress));
    }

    fn observe(state: ?*anyopaque, record: Record) callconv(.c) i64 {
        const progress = as(*Progress, state);
        if (!progress.seen or c.wf_time(record) > progress.highest) {
            progress.highest = c.wf_time(record);
            progress.seen = true;
        }
        return c.WF_NO_TIME;
    }

    fn poll(state: ?*anyopaque, _: i64) callconv(.c) i64 {
        const progress = as(*Progress, state);
        return if (progress.seen) progress.highest -% bound -% 1 else c.WF_NO_TIME;
    }
};

const window = struct {
    const Stats = extern struct {
        count: i64 = 0,
        sum: i64 = 0,
        min: i64 = 0,
        max: i64 = 0,

        inline fn fold(stats: *Stats, more: Stats) void {
            if (stats.count == 0) stats.min, stats.max = .{ more.min, more.max };
            stats.count +%= more.count;
            stats.min = @min(stats.min, more.min);
            stats.max = @max(stats.max, more.max);
            stats.sum, const overflow = @addWithOverflow(stats.sum, more.sum);
            if (overflow != 0) c.wf_fail("the sum does not fit in 64 bits");
        }
    };

    var field: c.wf_field = .{};
    var label: c.wf_text = .{};

    fn setup() callconv(.c) void {
        field = c.wf_declare_field(c.wf_setting_text("field"));
        label = if (c.wf_has_setting("label")) c.wf_setting_text("label") else .{};
        c.wf_declare_state("count-sum-min-max", 1, @sizeOf(Stats));
    }

    fn add(state: ?*anyopaque, record: Record) callconv(.c) void {
        const value = c.wf_get_int(record, field);
        as(*Stats, state).fold(.{ .count = 1, .sum = value, .min = value, .max = value });
    }

    fn merge(state: ?*anyopaque, other: ?*const anyopaque) callconv(.c) void {
        as(*Stats, state).fold(as(*const Stats, other).*);
    }

    fn result(state: ?*const anyopaque, _: i64, _: i64) callconv(.c) void {
        const stats = as(*const Stats, state);
        inline for (std.meta.fields(Stats)) |member| c.wf_set_int(member.name, @field(stats, member.name));
        if (label.size > 0) c.wf_set_text("label", label);
    }
};

const expectEqual = std.testing.expectEqual;

test "time is the field" {
    c.wf_test_setup(time.setup, &c.wf_named_text("field", "ts"), 1);
    try expectEqual(1500, time.assign(c.wf_test_record(0, &c.wf_named_int("ts", 1500), 1)));
}

test "the watermark trails the highest time" {
    c.wf_test_setup(watermark.setup, &c.wf_named_int("bound_ms", 10), 1);
    var progress: watermark.Progress = .{};
    for ([_]i64{ -50, 100, 95 }, [_]i64{ -61, 89, 89 }) |at, want| {
        _ = watermark.observe(&progress, c.wf_test_record(at, null, 0));
        try expectEqual(want, watermark.poll(&progress, 0));
    }
}

test "a window is summed up" {
    c.wf_test_setup(window.setup, &c.wf_named_text("field", "v"), 1);
    var stats: window.Stats = .{};
    for ([_]i64{ 3, 9, 2 }) |value| window.add(&stats, c.wf_test_record(0, &c.wf_named_int("v", value), 1));
    window.result(&stats, 0, 1000);
    try std.testing.expect(!c.wf_failed());
    inline for (.{ "count", "sum", "min", "max" }, .{ 3, 14, 2, 9 }) |name, want| {
        try expectEqual(want, c.wf_test_member(0, name).as.integer);
    }

    window.add(&stats, c.wf_test_record(0, &c.wf_named_int("v", std.math.maxInt(i64)), 1));
    try std.testing.expect(c.wf_equals(c.wf_test_error(), "the sum does not fit in 64 bits"));
}
