import { Config, fail, Output, Plugin, Record, WholeWindow, Window } from "..";
import { Fields, obey, Text } from "./common";

export function chooseWindow(config: Config): Plugin {
  const fields = new Fields(config);
  const kind = config.get("kind").text;
  if (kind === "whole") return new Whole(fields);
  if (kind === "varying") {
    Text.declareFormat(config);
    return new Varying(fields);
  }
  config.stateFormat("count-sum", 2);
  config.migratesFrom("count-sum", 1);
  return new Fixed(fields);
}

@unmanaged
class Total {
  count: i64 = 0;
  sum: i64 = 0;
}

class Fixed extends Window<Total> {
  constructor(private fields: Fields) {
    super();
  }

  add(total: Total, record: Record): void {
    total.count++;
    total.sum += record.int(this.fields.v);
    this.fields.obey(record);
  }

  merge(total: Total, other: Total): void {
    total.count += other.count;
    total.sum += other.sum;
  }

  result(total: Total, start: i64, end: i64, out: Output): void {
    out.int("count", total.count);
    out.int("sum", total.sum);
    out.int("start", start);
    out.int("end", end);
  }

  migrate(total: Total, old: ArrayBuffer, _format: i32): void {
    const narrow = Int32Array.wrap(old);
    total.count = narrow[0];
    total.sum = narrow[1];
  }
}

class Varying extends Window<Text> {
  constructor(private fields: Fields) {
    super();
  }

  add(state: Text, record: Record): void {
    state.text += record.get(this.fields.v).text;
    this.fields.obey(record);
  }

  merge(state: Text, other: Text): void {
    state.text += other.text;
    obey(state.text);
  }

  result(state: Text, _start: i64, _end: i64, out: Output): void {
    out.text("text", state.text);
    obey(state.text);
  }

  migrate(state: Text, old: ArrayBuffer, _format: i32): void {
    state.migrate(old);
  }
}

class Whole extends WholeWindow {
  constructor(private fields: Fields) {
    super();
  }

  check(record: Record): void {
    if (record.get(this.fields.v).isNull) fail("no value");
    this.fields.obey(record);
  }

  result(records: Record[], _start: i64, end: i64, out: Output): void {
    let text = "";
    for (let i = 0; i < records.length; i++) text += records[i].get(this.fields.v).text;
    out.text("text", text);
    out.value("first", records[0].get(this.fields.v));
    out.int("time", records[0].time);
    out.int("clock", records[0].clock);
    out.int("end", end);
    obey(text);
  }
}
