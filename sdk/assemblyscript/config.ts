import { ENTRY_BYTES, Entry, Kind, Request, Tag, VALUE_BYTES } from "./abi";
import { fail } from "./console";
import { add } from "./output";
import { Field, offsetOf, Value } from "./record";

/** The FIELD whose value is the record itself, as an object. */
export const WHOLE_RECORD = "$text";

const ABSENT = changetype<Value>(memory.data(i32(VALUE_BYTES), 8));

/** Copies a setting for good, since the next request overwrites it. */
function lasting(entry: Entry): Value {
  const length: usize = entry.kind < Kind.BigInt ? 0 : entry.length;
  const copy = heap.alloc(VALUE_BYTES + length);
  memory.copy(copy, changetype<usize>(entry) + offsetof<Entry>("kind"), VALUE_BYTES);
  if (length > 0) {
    memory.copy(copy + VALUE_BYTES, usize(entry.bits), length);
    store<i64>(copy, copy + VALUE_BYTES, offsetof<Value>("bits"));
  }
  return changetype<Value>(copy);
}

/**
 * A plugin's config in the pipeline file. It is valid only during setup. One with a setting that is never read is
 * refused. A name with dots reaches into lists and mappings, such as limits.max or tags.0.
 */
export class Config {
  private settings: Map<string, Value> = new Map();
  /** The number of FIELDs that were asked for. */
  fields: usize = 0;

  constructor(request: Request) {
    for (let i: usize = 0; i < request.count; i++) {
      const entry = changetype<Entry>(request.items + i * ENTRY_BYTES);
      this.settings.set(String.UTF8.decodeUnsafe(entry.name, entry.nameBytes), lasting(entry));
    }
  }

  /** Asks the host for a FIELD of each record: a name, a path with dots, one such as $subject, or WHOLE_RECORD. */
  field(name: string): Field {
    add(Tag.Field, name, Kind.Int, 0);
    return new Field(offsetOf(this.fields++), name);
  }

  /**
   * Promises that every plugin which declares this name and version has the same bytes of state, so that one can take
   * over from another. Without it, only the very same module can.
   */
  stateFormat(name: string, version: i64): void {
    add(Tag.State, name, Kind.Int, version);
  }

  /** Names another format, which the plugin's migrate method converts. */
  migratesFrom(name: string, version: i64): void {
    add(Tag.MigratesFrom, name, Kind.Int, version);
  }

  /** Returns a setting of any kind, which may be absent. It lasts for good. */
  get(name: string): Value {
    add(Tag.Setting, name.split(".", 1)[0], Kind.Int, 0);
    return this.settings.has(name) ? this.settings.get(name) : ABSENT;
  }

  /** Is false for a setting that is absent or null. The methods after this require theirs. */
  has(name: string): bool {
    return !this.get(name).isNull;
  }

  text(name: string): string {
    return this.require(name, Kind.Text, "text").text;
  }

  int(name: string): i64 {
    return this.require(name, Kind.Int, "an integer").int;
  }

  float(name: string): f64 {
    const value = this.get(name);
    return value.isNumber ? value.float : this.require(name, Kind.Float, "a number").float;
  }

  bool(name: string): bool {
    return this.require(name, Kind.Bool, "true or false").bool;
  }

  private require(name: string, kind: Kind, what: string): Value {
    const value = this.get(name);
    if (value.kind === kind) return value;
    fail(value.isNull ? `it needs the setting ${name}, which is ${what}` : `${name} must be ${what}`);
    return ABSENT;
  }
}
