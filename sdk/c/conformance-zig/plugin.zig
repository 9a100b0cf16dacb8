//! This is the Zig form of the conformance plugin, which abi/vectors/README.md describes.

const std = @import("std");
const c = @cImport(@cInclude("wasmflow.h"));

const Record = ?*const c.wf_record;
const Context = [*c]const c.wf_context;

export const wf_exports: c.wf_plugin = .{
    .format = .{ .setup = format.setup, .decode = format.decode },
    .time = .{ .setup = declareFields, .assign = assign },
    .watermark = .{ .setup = watermark.setup, .observe = watermark.observe, .poll = watermark.poll },
    .window = .{
        .setup = window.setup,
        .add = window.add,
        .merge = window.merge,
        .result = window.result,
        .migrate = window.migrate,
        .check = window.check,
        .whole_result = window.wholeResult,
    },
    .map = .{ .setup = map.setup, .record = map.onRecord },
    .process = .{ .setup = process.setup, .record = process.onRecord, .timer = process.onTimer, .migrate = migrateText },
};

pub const panic = std.debug.FullPanic(reportPanic);

fn reportPanic(message: []const u8, _: ?usize) noreturn {
    c.wf_panic(text(message));
    @trap();
}

fn text(bytes: []const u8) c.wf_text {
    return .{ .data = bytes.ptr, .size = bytes.len };
}

fn obey(asked: c.wf_text) void {
    if (c.wf_equals(asked, "error")) c.wf_fail("asked to fail");
    if (c.wf_equals(asked, "panic")) @panic("asked to panic");
    if (c.wf_equals(asked, "loop")) while (true) {};
}

// Every role but format reads these two first, so the roles of one instance can share them.
var v: c.wf_field = .{};
var order: c.wf_field = .{};

fn declareFields() callconv(.c) void {
    v = c.wf_declare_field(if (c.wf_has_setting("field")) c.wf_setting_text("field") else text("v"));
    order = c.wf_declare_field(text("do"));
}

fn bytesOf(record: Record, field: c.wf_field) c.wf_text {
    return c.wf_value_text(c.wf_get(record, field));
}

fn as(T: type, state: ?*const anyopaque) *T {
    return @ptrCast(@alignCast(@constCast(state)));
}

fn textOf(state: ?*const anyopaque) c.wf_text {
    return as(c.wf_text, state).*;
}

fn append(state: ?*anyopaque, more: c.wf_text) void {
    c.wf_append(as(c.wf_bytes, state), more);
}

fn declareText() void {
    c.wf_declare_state("text", 2, 0);
    c.wf_declare_migration("text", 1);
}

fn migrateText(state: ?*anyopaque, old: c.wf_text, _: usize) callconv(.c) void {
    for (0..2) |_| append(state, old);
    obey(old);
}

const format = struct {
    fn setup() callconv(.c) void {}

    fn decode(input: c.wf_text) callconv(.c) void {
        var pieces = std.mem.tokenizeScalar(u8, input.data[0..input.size], ',');
        while (pieces.next()) |piece| {
            c.wf_emit();
            c.wf_set_text("text", text(piece));
            c.wf_set_int("bytes", piece.len);
            obey(text(piece));
            if (c.wf_failed()) return;
        }
    }
};

fn assign(record: Record) callconv(.c) i64 {
    defer obey(bytesOf(record, order));
    return if (c.wf_get(record, v).kind == c.WF_ABSENT) c.wf_clock(record) else c.wf_get_int(record, v);
}

const watermark = struct {
    const Progress = extern struct { highest: i64, records: i64 };

    var bound: i64 = 0;

    fn setup() callconv(.c) void {
        declareFields();
        bound = c.wf_setting_int("bound_ms");
        c.wf_declare_state("highest-count", 1, @sizeOf(Progress));
    }

    fn observe(state: ?*anyopaque, record: Record) callconv(.c) i64 {
        const progress = as(Progress, state);
        progress.records += 1;
        if (progress.records == 1 or c.wf_time(record) > progress.highest) progress.highest = c.wf_time(record);
        obey(bytesOf(record, order));
        return if (c.wf_get(record, v).kind == c.WF_INT) c.wf_get_int(record, v) else c.WF_NO_TIME;
    }

    fn poll(state: ?*anyopaque, clock: i64) callconv(.c) i64 {
        const progress = as(Progress, state);
        return if (progress.records == 0) clock else progress.highest - bound - 1;
    }
};

const window = struct {
    const Total = extern struct { count: i64, sum: i64 };

    var varying = false;

    fn setup() callconv(.c) void {
        declareFields();
        const kind = c.wf_value_text(c.wf_setting("kind"));
        varying = c.wf_equals(kind, "varying");
        if (varying) return declareText();
        if (c.wf_equals(kind, "whole")) return c.wf_declare_whole_window();
        c.wf_declare_state("count-sum", 2, @sizeOf(Total));
        c.wf_declare_migration("count-sum", 1);
    }

    fn add(state: ?*anyopaque, record: Record) callconv(.c) void {
        defer obey(bytesOf(record, order));
        if (varying) return append(state, bytesOf(record, v));
        merge(state, &Total{ .count = 1, .sum = c.wf_get_int(record, v) });
    }

    fn merge(state: ?*anyopaque, other: ?*const anyopaque) callconv(.c) void {
        if (varying) {
            append(state, textOf(other));
            return obey(textOf(state));
        }
        as(Total, state).count += as(Total, other).count;
        as(Total, state).sum += as(Total, other).sum;
    }

    fn result(state: ?*const anyopaque, start: i64, end: i64) callconv(.c) void {
        if (varying) {
            c.wf_set_text("text", textOf(state));
            return obey(textOf(state));
        }
        c.wf_set_int("count", as(Total, state).count);
        c.wf_set_int("sum", as(Total, state).sum);
        c.wf_set_int("start", start);
        c.wf_set_int("end", end);
    }

    fn migrate(state: ?*anyopaque, old: c.wf_text, from: usize) callconv(.c) void {
        if (varying) return migrateText(state, old, from);
        if (old.size != @sizeOf([2]i32)) return c.wf_fail("the old state has the wrong size");
        const count, const sum = std.mem.bytesToValue([2]i32, old.data[0..old.size]);
        as(Total, state).* = .{ .count = count, .sum = sum };
    }

    fn check(record: Record) callconv(.c) void {
        if (c.wf_get(record, v).kind <= c.WF_NULL) return c.wf_fail("no value");
        obey(bytesOf(record, order));
    }

    fn wholeResult(records: [*c]const Record, count: usize, _: i64, end: i64) callconv(.c) void {
        var joined: c.wf_bytes = .{};
        for (records[0..count]) |record| c.wf_append(&joined, bytesOf(record, v));
        c.wf_set_text("text", textOf(&joined));
        c.wf_set(text("first"), c.wf_get(records[0], v));
        c.wf_set_int("time", c.wf_time(records[0]));
        c.wf_set_int("clock", c.wf_clock(records[0]));
        c.wf_set_int("end", end);
        obey(textOf(&joined));
    }
};

const map = struct {
    var whole: c.wf_field = .{};
    var words: c.wf_text = .{};
    var number: i64 = 0;
    var ratio: f64 = 0;
    var flag = false;
    var nested: c.wf_value = .{};

    fn setup() callconv(.c) void {
        declareFields();
        whole = c.wf_declare_field(text("$text"));
        if (c.wf_has_setting("text")) words = c.wf_setting_text("text");
        if (c.wf_has_setting("nested.list.1")) number = c.wf_setting_int("nested.list.1");
        if (c.wf_has_setting("ratio")) ratio = c.wf_setting_float("ratio");
        if (c.wf_has_setting("flag")) flag = c.wf_setting_bool("flag");
        nested = c.wf_setting("nested");
    }

    fn onRecord(record: Record) callconv(.c) void {
        const asked = bytesOf(record, order);
        if (c.wf_equals(asked, "amend")) {
            c.wf_pass();
            c.wf_set_int("v", 1);
            c.wf_remove("do");
            c.wf_set_int("v", 2);
        } else if (c.wf_equals(asked, "copy")) {
            c.wf_emit_json(bytesOf(record, whole));
            c.wf_emit();
            c.wf_pass();
        } else if (c.wf_equals(asked, "parse")) {
            c.wf_emit_json(bytesOf(record, v));
        } else if (c.wf_equals(asked, "echo")) {
            c.wf_set_int("kind", c.wf_get(record, v).kind);
            c.wf_set(text("value"), c.wf_get(record, v));
            c.wf_set_int("time", c.wf_time(record));
        } else if (c.wf_equals(asked, "config")) {
            c.wf_set_text("text", words);
            c.wf_set_int("number", number);
            c.wf_set_float("ratio", ratio);
            c.wf_set_bool("flag", flag);
            c.wf_set(text("nested"), nested);
        } else if (!c.wf_equals(asked, "drop")) {
            c.wf_pass();
        }
        obey(asked);
    }
};

const process = struct {
    fn setup() callconv(.c) void {
        declareFields();
        declareText();
    }

    fn report(event: []const u8, time: i64, state: ?*anyopaque, context: c.wf_context) void {
        for (0..context.key_count) |i| c.wf_set(c.wf_value_text(context.key_names[i]), context.key[i]);
        c.wf_set_text("event", text(event));
        c.wf_set_int("time", time);
        c.wf_set_int("watermark", context.watermark);
        c.wf_set_int("clock", context.clock);
        c.wf_set_text("state", textOf(state));
    }

    fn onRecord(state: ?*anyopaque, record: Record, context: Context) callconv(.c) void {
        const asked = bytesOf(record, order);
        append(state, bytesOf(record, v));
        if (c.wf_equals(asked, "report")) {
            report("record", c.wf_time(record), state, context.*);
        } else if (c.wf_equals(asked, "clear")) {
            c.wf_resize(as(c.wf_bytes, state), 0);
        } else if (c.wf_equals(asked, "delete")) {
            c.wf_delete_timer(c.WF_EVENT_TIMER, c.wf_time(record));
            c.wf_delete_timer(c.WF_CLOCK_TIMER, context.*.clock);
        } else {
            c.wf_pass();
            c.wf_set_timer(c.WF_EVENT_TIMER, c.wf_time(record) + 10);
            c.wf_set_timer(c.WF_CLOCK_TIMER, context.*.clock + 10);
        }
        obey(asked);
    }

    fn onTimer(state: ?*anyopaque, timer: c.wf_timer, time: i64, context: Context) callconv(.c) void {
        report(if (timer == c.WF_CLOCK_TIMER) "clock timer" else "event timer", time, state, context.*);
        obey(textOf(state));
    }
};
