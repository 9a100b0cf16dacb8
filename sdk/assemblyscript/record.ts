import { copyOf, EVENT_BYTES, Event, Kind, VALUE_BYTES } from "./abi";
import { fail } from "./console";

/** A setting, or a field of any kind. A field's is valid for as long as its record. */
@unmanaged
export class Value {
  readonly kind: Kind = Kind.Absent;
  /** The length of its text in UTF-8. */
  readonly length: usize = 0;
  readonly bits: i64 = 0;

  /** Whether it is null or absent. */
  get isNull(): bool {
    return this.kind <= Kind.Null;
  }

  get isNumber(): bool {
    return this.kind >= Kind.Int && this.kind <= Kind.BigInt;
  }

  /** These are false, zero or empty for a value of another kind. */
  get bool(): bool {
    return this.kind === Kind.Bool && this.bits !== 0;
  }

  get int(): i64 {
    return this.kind === Kind.Int ? this.bits : 0;
  }

  /** Any kind of number, rounded if it must be. */
  get float(): f64 {
    if (this.kind === Kind.Float) return reinterpret<f64>(this.bits);
    return this.kind === Kind.BigInt ? parseFloat(this.text) : f64(this.int);
  }

  /** A copy of text, of the digits of a big integer, or of the JSON of an array or an object. */
  get text(): string {
    return this.kind < Kind.BigInt ? "" : String.UTF8.decodeUnsafe(usize(this.bits), this.length);
  }

  /** The same, in UTF-8. */
  get bytes(): Uint8Array {
    return this.kind < Kind.BigInt ? new Uint8Array(0) : copyOf(usize(this.bits), this.length);
  }
}

/** A FIELD that Config.field asked for. */
export class Field {
  constructor(
    readonly offset: usize,
    readonly name: string,
  ) {}
}

export function offsetOf(index: usize): usize {
  return EVENT_BYTES + index * VALUE_BYTES;
}

export function valueAt(event: Event, index: usize): Value {
  return changetype<Value>(changetype<usize>(event) + offsetOf(index));
}

function isNot(field: Field, what: string): void {
  fail(`the field ${field.name} is missing, or is not ${what}`);
}

/** A record is valid until the function that was given it returns. Times are in milliseconds from 1970. */
@unmanaged
export class Record {
  /** The event time. It is NO_TIME in the time role. */
  @inline get time(): i64 {
    return changetype<Event>(this).time;
  }

  /** The arrival time, or NO_TIME. */
  @inline get clock(): i64 {
    return changetype<Event>(this).clock;
  }

  /** Returns a field, whatever its kind. The methods after this require theirs. */
  @inline get(field: Field): Value {
    return changetype<Value>(changetype<usize>(this) + field.offset);
  }

  @inline int(field: Field): i64 {
    const value = this.get(field);
    if (value.kind === Kind.Int) return value.bits;
    isNot(field, "an integer");
    return 0;
  }

  @inline float(field: Field): f64 {
    if (!this.get(field).isNumber) isNot(field, "a number");
    return this.get(field).float;
  }

  text(field: Field): string {
    if (this.get(field).kind === Kind.Text) return this.get(field).text;
    isNot(field, "text");
    return "";
  }
}
