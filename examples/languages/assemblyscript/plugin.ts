// This plugin has three roles: it reads event time, generates watermarks, and sums up windows.

import {
  Config,
  Field,
  fail,
  NO_TIME,
  Output,
  Record,
  Role,
  register,
  Time,
  Watermark,
  Window,
} from "../../../sdk/assemblyscript";

export * from "../../../sdk/assemblyscript/exports";

register(Role.Time, (config) => new EventTime(config));
register(Role.Watermark, (config) => new Bounded(config));
register(Role.Window, (config) => new Summary(config));

class EventTime extends Time {
  private field: Field;

  constructor(config: Config) {
    super();
    this.field = config.field(config.text("field"));
  }

  time(record: Record): i64 {
    return record.int(this.field);
  }
}

/** What is known of a partition. */
@unmanaged
class Progress {
  highest: i64 = 0;
  seen: i64 = 0;
}

class Bounded extends Watermark<Progress> {
  private bound: i64;

  constructor(config: Config) {
    super();
    this.bound = config.int("bound_ms");
    if (this.bound < 0 || this.bound >= i64(1) << 62) fail("bound_ms must be 0 or more, and less than 2^62");
    config.stateFormat("highest-time", 1);
  }

  observe(progress: Progress, record: Record): i64 {
    if (!progress.seen || record.time > progress.highest) {
      progress.highest = record.time;
      progress.seen = 1;
    }
    return NO_TIME;
  }

  poll(progress: Progress, _clock: i64): i64 {
    return progress.seen ? progress.highest - this.bound - 1 : NO_TIME;
  }
}

@unmanaged
class Stats {
  count: i64 = 0;
  sum: i64 = 0;
  min: i64 = 0;
  max: i64 = 0;

  @inline fold(count: i64, sum: i64, least: i64, most: i64): void {
    if (this.count === 0) {
      this.min = least;
      this.max = most;
    }
    const total = this.sum + sum;
    const fell = total < this.sum;
    const negative = sum < 0;
    this.count += count;
    this.sum = total;
    this.min = min(this.min, least);
    this.max = max(this.max, most);
    if (fell !== negative) fail("the sum does not fit in 64 bits");
  }
}

class Summary extends Window<Stats> {
  private field: Field;
  private label: string;

  constructor(config: Config) {
    super();
    this.field = config.field(config.text("field"));
    this.label = config.has("label") ? config.text("label") : "";
    config.stateFormat("count-sum-min-max", 1);
  }

  add(stats: Stats, record: Record): void {
    const value = record.int(this.field);
    stats.fold(1, value, value, value);
  }

  merge(stats: Stats, other: Stats): void {
    stats.fold(other.count, other.sum, other.min, other.max);
  }

  result(stats: Stats, _start: i64, _end: i64, out: Output): void {
    out.int("count", stats.count);
    out.int("sum", stats.sum);
    out.int("min", stats.min);
    out.int("max", stats.max);
    if (this.label.length > 0) out.text("label", this.label);
  }
}
