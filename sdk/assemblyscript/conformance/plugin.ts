// This is the AssemblyScript form of the conformance plugin, which abi/vectors/README.md describes.

import {
  Config,
  Context,
  Field,
  Format,
  failed,
  Kind,
  Mapper,
  NO_TIME,
  Output,
  Process,
  Record,
  Role,
  register,
  Time,
  Timer,
  Value,
  Watermark,
  WHOLE_RECORD,
} from "..";
import { Fields, obey, Text } from "./common";
import { chooseWindow } from "./window";

export * from "../exports";

register(Role.Format, () => new Commas());
register(Role.Time, (config) => new EventTime(new Fields(config)));
register(Role.Watermark, (config) => new Generator(config));
register(Role.Window, chooseWindow);
register(Role.Map, (config) => new Obedient(config));
register(Role.Process, (config) => new Reporter(config));

class Commas extends Format {
  decode(input: Uint8Array, out: Output): void {
    const pieces = String.UTF8.decode(input.buffer).split(",");
    for (let i = 0; i < pieces.length && !failed(); i++) {
      if (pieces[i] === "") continue;
      out.emit();
      out.text("text", pieces[i]);
      out.int("bytes", String.UTF8.byteLength(pieces[i]));
      obey(pieces[i]);
    }
  }
}

class EventTime extends Time {
  constructor(private fields: Fields) {
    super();
  }

  time(record: Record): i64 {
    const time = record.get(this.fields.v).kind === Kind.Absent ? record.clock : record.int(this.fields.v);
    this.fields.obey(record);
    return time;
  }
}

@unmanaged
class Progress {
  highest: i64 = 0;
  records: i64 = 0;
}

class Generator extends Watermark<Progress> {
  private fields: Fields;
  private bound: i64;

  constructor(config: Config) {
    super();
    this.fields = new Fields(config);
    this.bound = config.int("bound_ms");
    config.stateFormat("highest-count", 1);
  }

  observe(progress: Progress, record: Record): i64 {
    if (++progress.records === 1 || record.time > progress.highest) progress.highest = record.time;
    this.fields.obey(record);
    const v = record.get(this.fields.v);
    return v.kind === Kind.Int ? v.int : NO_TIME;
  }

  poll(progress: Progress, clock: i64): i64 {
    return progress.records === 0 ? clock : progress.highest - this.bound - 1;
  }
}

class Obedient extends Mapper {
  private fields: Fields;
  private whole: Field;
  private text: string;
  private number: i64;
  private ratio: f64;
  private flag: bool;
  private nested: Value;

  constructor(config: Config) {
    super();
    this.fields = new Fields(config);
    this.whole = config.field(WHOLE_RECORD);
    this.text = config.has("text") ? config.text("text") : "";
    this.number = config.has("nested.list.1") ? config.int("nested.list.1") : 0;
    this.ratio = config.has("ratio") ? config.float("ratio") : 0;
    this.flag = config.has("flag") && config.bool("flag");
    this.nested = config.get("nested");
  }

  map(record: Record, out: Output): void {
    const v = record.get(this.fields.v);
    const order = record.get(this.fields.order).text;
    if (order === "amend") {
      out.pass();
      out.int("v", 1);
      out.remove("do");
      out.int("v", 2);
    } else if (order === "copy") {
      out.emitJSON(record.get(this.whole).text);
      out.emit();
      out.pass();
    } else if (order === "parse") {
      out.emitJSON(v.text);
    } else if (order === "echo") {
      out.int("kind", v.kind);
      out.value("value", v);
      out.int("time", record.time);
    } else if (order === "config") {
      out.text("text", this.text);
      out.int("number", this.number);
      out.float("ratio", this.ratio);
      out.bool("flag", this.flag);
      out.value("nested", this.nested);
    } else if (order !== "drop") {
      out.pass();
    }
    obey(order);
  }
}

function report(event: string, time: i64, state: Text, context: Context): void {
  const key = context.key();
  const names = key.keys();
  for (let i = 0; i < names.length; i++) context.value(names[i], key.get(names[i]));
  context.text("event", event);
  context.int("time", time);
  context.int("watermark", context.watermark);
  context.int("clock", context.clock);
  context.text("state", state.text);
}

class Reporter extends Process<Text> {
  private fields: Fields;

  constructor(config: Config) {
    super();
    this.fields = new Fields(config);
    Text.declareFormat(config);
  }

  record(state: Text, record: Record, context: Context): void {
    const order = record.get(this.fields.order).text;
    state.text += record.get(this.fields.v).text;
    if (order === "report") {
      report("record", record.time, state, context);
    } else if (order === "clear") {
      state.text = "";
    } else if (order === "delete") {
      context.deleteTimer(Timer.Event, record.time);
      context.deleteTimer(Timer.Clock, context.clock);
    } else {
      context.pass();
      context.setTimer(Timer.Event, record.time + 10);
      context.setTimer(Timer.Clock, context.clock + 10);
    }
    obey(order);
  }

  timer(state: Text, timer: Timer, time: i64, context: Context): void {
    report(timer === Timer.Clock ? "clock timer" : "event timer", time, state, context);
    obey(state.text);
  }

  migrate(state: Text, old: ArrayBuffer, _format: i32): void {
    state.migrate(old);
  }
}
