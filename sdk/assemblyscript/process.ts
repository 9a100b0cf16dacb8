import { Event, Kind, Op, Request, Role, Tag, VALUE_BYTES } from "./abi";
import { Config } from "./config";
import { add, Output } from "./output";
import { Batch, Stateful } from "./plugin";
import { Record, Value, valueAt } from "./record";

/** An event timer is due when the watermark reaches its time, and a clock timer when the clock does. */
export enum Timer {
  Event,
  Clock,
}

/** What a Process can see and do, beside its state. It is valid until the method that was given it returns. */
export class Context extends Output {
  private request: Request = changetype<Request>(0);
  private event: Event = changetype<Event>(0);

  constructor(private fields: usize) {
    super();
  }

  at(request: Request, event: Event): Context {
    this.request = request;
    this.event = event;
    return this;
  }

  /** That of the step, or NO_TIME. A record at or before it is late. */
  get watermark(): i64 {
    return this.event.argument;
  }

  /** That of the step, or NO_TIME. */
  get clock(): i64 {
    return this.event.clock;
  }

  /** Each FIELD of the step's key, with its value. */
  key(): Map<string, Value> {
    const key = new Map<string, Value>();
    for (let i: usize = 0; i < this.request.keyCount; i++) {
      key.set(changetype<Value>(this.request.keys + i * VALUE_BYTES).text, valueAt(this.event, this.fields + i));
    }
    return key;
  }

  /** Setting a timer twice sets it once. */
  setTimer(timer: Timer, time: i64): void {
    add(timer === Timer.Clock ? Tag.SetClockTimer : Tag.SetEventTimer, "", Kind.Int, time);
  }

  deleteTimer(timer: Timer, time: i64): void {
    add(timer === Timer.Clock ? Tag.DeleteClockTimer : Tag.DeleteEventTimer, "", Kind.Int, time);
  }
}

/** Has an S and timers for each key. Make the S as a new one is when the key needs none. */
export abstract class Process<S> extends Stateful<S> {
  private context: Context = new Context(0);

  constructor() {
    super(Role.Process);
  }

  /** Sees each record, late ones too. */
  abstract record(state: S, record: Record, context: Context): void;

  /** Is called when a timer is due. */
  timer(_state: S, _timer: Timer, _time: i64, _context: Context): void {}

  finishSetup(config: Config): void {
    super.finishSetup(config);
    this.context = new Context(config.fields);
  }

  run(request: Request): void {
    for (let i: usize = 0; Batch.has(request, i); i++) {
      const event = Batch.event(request, i);
      const context = this.context.at(request, event);
      if (event.op === Op.Record) this.record(this.stateAt(event.state), changetype<Record>(event), context);
      else if (event.op === Op.EventTimer) this.timer(this.stateAt(event.state), Timer.Event, event.time, context);
      else if (event.op === Op.ClockTimer) this.timer(this.stateAt(event.state), Timer.Clock, event.time, context);
      else this.runOther(event);
    }
    this.close();
  }
}
