// The numbers and layouts of the ABI.

export const VERSION = 1;
export const EVENT_BYTES: usize = 32;
export const VALUE_BYTES: usize = 16;
export const ENTRY_BYTES: usize = 32;

/** A clock or a watermark that is not known, and a generator's way of giving no answer. */
export const NO_TIME: i64 = i64.MIN_VALUE;

export enum Role {
  Time,
  Watermark,
  Window,
  Map,
  Process,
  Format,
}

export const ROLES = 6;

export enum Op {
  Skip,
  Record,
  Poll,
  RecordAndPoll,
  Merge,
  Result,
  EventTimer,
  ClockTimer,
  Migrate,
}

/** Those from BigInt on have text: digits, the text itself, or JSON. */
export enum Kind {
  Absent,
  Null,
  Bool,
  Int,
  Float,
  BigInt,
  Text,
  Array,
  Object,
}

export enum Tag {
  Emit = 1,
  Pass,
  Member,
  SetEventTimer,
  DeleteEventTimer,
  SetClockTimer,
  DeleteClockTimer,
  Setting = 16,
  Field,
  State,
  StateSize,
  MigratesFrom,
  WholeWindow,
}

@unmanaged
export class Span {
  address: usize = 0;
  count: usize = 0;
}

@unmanaged
export class Request {
  role: Role = 0;
  stride: usize = 0;
  items: usize = 0;
  count: usize = 0;
  keys: usize = 0;
  keyCount: usize = 0;
  unused: u32 = 0;
  at: usize = 0;
  output: usize = 0;
  outputCount: usize = 0;
  error: usize = 0;
  errorBytes: usize = 0;
}

@unmanaged
export class Event {
  op: Op = 0;
  state: usize = 0;
  time: i64 = 0;
  clock: i64 = 0;
  argument: i64 = 0;
}

@unmanaged
export class Entry {
  tag: Tag = 0;
  event: usize = 0;
  name: usize = 0;
  nameBytes: usize = 0;
  kind: Kind = 0;
  length: usize = 0;
  bits: i64 = 0;
}

export function copyOf(address: usize, length: usize): Uint8Array {
  const bytes = new Uint8Array(i32(length));
  memory.copy(bytes.dataStart, address, length);
  return bytes;
}
