import { ENTRY_BYTES, Entry, Kind, Request, Tag } from "./abi";
import { Value } from "./record";

let request = changetype<Request>(0);
let entries: usize = 0;
let count: usize = 0;
let capacity: usize = 0;

/** What the entries point to, for the collector to see. */
let kept: ArrayBuffer[] = [];

export function keep(bytes: ArrayBuffer): usize {
  kept.push(bytes);
  return changetype<usize>(bytes);
}

export function beginOutput(next: Request): void {
  request = next;
  count = 0;
  if (kept.length > 0) kept = [];
}

export function endOutput(): void {
  request.output = entries;
  request.outputCount = count;
}

/** Most names are literals, which are encoded once and then found by their address. */
@unmanaged
class Literal {
  string: usize = 0;
  address: usize = 0;
  length: usize = 0;
}

const LITERALS: usize = 1024;
const literals = memory.data(i32(LITERALS) << 4, 4);

function encodeName(entry: Entry, name: string, literal: Literal): void {
  const bytes = String.UTF8.encode(name);
  entry.name = keep(bytes);
  entry.nameBytes = bytes.byteLength;
  if (literal.string === 0 && changetype<usize>(name) < __heap_base) {
    literal.string = changetype<usize>(name);
    literal.address = __pin(entry.name);
    literal.length = entry.nameBytes;
  }
}

function grow(): void {
  capacity = max<usize>(2 * capacity, 256);
  entries = entries ? heap.realloc(entries, capacity * ENTRY_BYTES) : heap.alloc(capacity * ENTRY_BYTES);
}

export function add(tag: Tag, name: string, kind: Kind, bits: i64): Entry {
  if (count === capacity) grow();
  const entry = changetype<Entry>(entries + ENTRY_BYTES * count++);
  entry.tag = tag;
  entry.event = request.at;
  entry.kind = kind;
  entry.bits = bits;
  const literal = changetype<Literal>(literals + (changetype<usize>(name) & ((LITERALS - 1) << 4)));
  if (literal.string === changetype<usize>(name)) {
    entry.name = literal.address;
    entry.nameBytes = literal.length;
  } else {
    encodeName(entry, name, literal);
  }
  return entry;
}

function addText(tag: Tag, name: string, kind: Kind, text: string): void {
  const bytes = String.UTF8.encode(text);
  add(tag, name, kind, keep(bytes)).length = bytes.byteLength;
}

/**
 * Receives the objects that a function gives. The host writes their JSON.
 *
 * emit, emitJSON and pass each start an object. The other methods set a member of the one that was started last, or
 * else of a new empty one.
 */
export class Output {
  /** Starts an empty object. */
  emit(): void {
    add(Tag.Emit, "", Kind.Absent, 0);
  }

  /** Starts an object with the members of one that is already JSON. */
  emitJSON(object: string): void {
    addText(Tag.Emit, "", Kind.Object, object);
  }

  /** Starts an object that is a copy of the record. */
  pass(): void {
    add(Tag.Pass, "", Kind.Absent, 0);
  }

  @inline int(name: string, value: i64): void {
    inline.always(add(Tag.Member, name, Kind.Int, value));
  }

  /** NaN and the infinities become null. */
  @inline float(name: string, value: f64): void {
    inline.always(add(Tag.Member, name, Kind.Float, reinterpret<i64>(value)));
  }

  bool(name: string, value: bool): void {
    add(Tag.Member, name, Kind.Bool, i64(value));
  }

  null(name: string): void {
    add(Tag.Member, name, Kind.Null, 0);
  }

  text(name: string, value: string): void {
    addText(Tag.Member, name, Kind.Text, value);
  }

  array(name: string, json: string): void {
    addText(Tag.Member, name, Kind.Array, json);
  }

  object(name: string, json: string): void {
    addText(Tag.Member, name, Kind.Object, json);
  }

  /** Sets a member to a field or a setting, without copying its text. An absent one becomes null. */
  value(name: string, value: Value): void {
    add(Tag.Member, name, max(value.kind, Kind.Null), value.bits).length = value.length;
  }

  /** Leaves a member out. */
  remove(name: string): void {
    add(Tag.Member, name, Kind.Absent, 0);
  }
}

export const output = new Output();
