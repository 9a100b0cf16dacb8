// Each role is a class to extend. A method may run more than once for a record, and in any instance, so what it gives
// must depend only on its config, its arguments and its state.

import { Kind, NO_TIME, Op, Request, Role, Tag } from "./abi";
import { Config } from "./config";
import { add, Output, output } from "./output";
import { Batch, Plugin, Stateful } from "./plugin";
import { Record, valueAt } from "./record";

export abstract class Format extends Plugin {
  constructor() {
    super(Role.Format);
  }

  /** Turns a line or a message into any number of objects. */
  abstract decode(input: Uint8Array, out: Output): void;

  run(request: Request): void {
    for (let i: usize = 0; Batch.has(request, i); i++) {
      const event = Batch.event(request, i);
      if (event.op === Op.Record) this.decode(valueAt(event, 0).bytes, output);
    }
  }
}

export abstract class Time extends Plugin {
  constructor() {
    super(Role.Time);
  }

  /** Returns a record's event time. */
  abstract time(record: Record): i64;

  run(request: Request): void {
    for (let i: usize = 0; Batch.has(request, i); i++) {
      const event = Batch.event(request, i);
      if (event.op === Op.Record) event.argument = this.time(changetype<Record>(event));
    }
  }
}

/** A generator, with an S for each partition. A watermark says that no record at or before it is to come. */
export abstract class Watermark<S> extends Stateful<S> {
  constructor() {
    super(Role.Watermark);
  }

  /** Sees each record, and answers with a watermark or NO_TIME. */
  observe(_state: S, _record: Record): i64 {
    return NO_TIME;
  }

  /** Is called at the source's interval, and answers likewise. */
  poll(_state: S, _clock: i64): i64 {
    return NO_TIME;
  }

  run(request: Request): void {
    for (let i: usize = 0; Batch.has(request, i); i++) {
      const event = Batch.event(request, i);
      const op = event.op;
      if (op === Op.Skip || op === Op.Migrate) {
        this.runOther(event);
        continue;
      }
      const state = this.stateAt(event.state);
      let answer = NO_TIME;
      if (op !== Op.Poll) answer = this.observe(state, changetype<Record>(event));
      if (op !== Op.Record) answer = max(answer, this.poll(state, event.clock));
      event.argument = answer;
    }
    this.close();
  }
}

/** An incremental window function, whose accumulator is an S. */
export abstract class Window<S> extends Stateful<S> {
  constructor() {
    super(Role.Window);
  }

  /** Folds in a record. */
  abstract add(state: S, record: Record): void;

  /** Folds in another accumulator, which it must not change. That has had records, of later times. state may be new. */
  abstract merge(state: S, other: S): void;

  /**
   * Sets the members of the result. It may be called again, so it must not change the state.
   * A window holds its start but not its end. Both are NO_TIME for a count window.
   */
  abstract result(state: S, start: i64, end: i64, out: Output): void;

  run(request: Request): void {
    for (let i: usize = 0; Batch.has(request, i); i++) {
      const event = Batch.event(request, i);
      if (event.op === Op.Record) this.add(this.stateAt(event.state), changetype<Record>(event));
      else if (event.op === Op.Merge) this.merge(this.stateAt(event.state), this.copyAt(usize(event.argument)));
      else if (event.op === Op.Result) this.result(this.stateAt(event.state), event.time, event.clock, output);
      else this.runOther(event);
    }
    this.close();
  }
}

/** A window function that sees all of a window's records at once. The host keeps them. */
export abstract class WholeWindow extends Plugin {
  constructor() {
    super(Role.Window);
  }

  /** Sees each record as it comes. It can reject one alone, where result would lose the window. */
  check(_record: Record): void {}

  /** Sets the members of the result. There is at least one record, in order of event time and then of reading. */
  abstract result(records: Record[], start: i64, end: i64, out: Output): void;

  finishSetup(_config: Config): void {
    add(Tag.WholeWindow, "", Kind.Int, 0);
  }

  run(request: Request): void {
    for (let i: usize = 0; Batch.has(request, i); i++) {
      const event = Batch.event(request, i);
      if (event.op === Op.Record) this.check(changetype<Record>(event));
      if (event.op !== Op.Result) continue;
      const records = new Array<Record>(i32(event.argument >> 32));
      for (let k = 0; k < records.length; k++) {
        records[k] = changetype<Record>(usize(event.argument) + usize(k) * request.stride);
      }
      this.result(records, event.time, event.clock, output);
    }
  }
}

export abstract class Mapper extends Plugin {
  constructor() {
    super(Role.Map);
  }

  /** Turns a record into any number of objects. */
  abstract map(record: Record, out: Output): void;

  run(request: Request): void {
    for (let i: usize = 0; Batch.has(request, i); i++) {
      const event = Batch.event(request, i);
      if (event.op === Op.Record) this.map(changetype<Record>(event), output);
    }
  }
}
