// A small host, so that `node --test` can run a plugin. It builds with asc, and sends one event in each call.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const ROLES = ["time", "watermark", "window", "map", "process", "format"];
const OPS = ["skip", "record", "poll", "record and poll", "merge", "result", "event timer", "clock timer"];
const KIND = { absent: 0, null: 1, bool: 2, int: 3, float: 4, bigInt: 5, text: 6, array: 7, object: 8, bytes: 9 };
const TAG = { pass: 2, member: 3, setting: 16, field: 17, stateSize: 19 };
const TIMERS = { 4: "set event", 5: "delete event", 6: "set clock", 7: "delete clock" };
const NO_TIME = -(2n ** 63n);
const BUFFER_BYTES = 1 << 24;

/** Builds the plugin.ts in a folder, and returns a function that configures one of its roles. */
export function build(folder) {
  const scratch = mkdtempSync(join(tmpdir(), "wasmflow-"));
  try {
    execFileSync("asc", ["plugin.ts", "--debug", "--outFile", join(scratch, "plugin.wasm")], { cwd: folder });
    const module = new WebAssembly.Module(readFileSync(join(scratch, "plugin.wasm")));
    return (role, config = {}) => new Plugin(new Guest(module, ROLES.indexOf(role)), config);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

const flatten = (value, prefix = "") =>
  Object.entries(value).flatMap(([name, inner]) => [
    [prefix + name, inner],
    ...(inner instanceof Object ? flatten(inner, `${prefix}${name}.`) : []),
  ]);

const lookUp = (record, path) =>
  path === "$text" ? record : (record?.[path] ?? path.split(".").reduce((inner, name) => inner?.[name], record));

/** Is JSON.stringify, with bigints. */
function json(value) {
  if (Array.isArray(value)) return `[${value.map(json)}]`;
  if (value instanceof Object) return `{${Object.entries(value).map((member) => member.map(json).join(":"))}}`;
  return typeof value === "bigint" ? `${value}` : JSON.stringify(value ?? null);
}

const exact = (integer) => (Number.isSafeInteger(Number(integer)) ? Number(integer) : integer);

class Plugin {
  /** The bytes of each state, by its number. */
  states = [];

  constructor(guest, config) {
    const settings = flatten(config).map(([name, value]) =>
      Buffer.concat([words(TAG.setting, 0), guest.span(Buffer.from(name)), guest.value(value)]),
    );
    const { entries } = guest.call("wasmflow_configure", settings);
    this.guest = guest;
    this.fields = entries.filter((entry) => entry.tag === TAG.field).map((entry) => entry.name);
    this.stateSize = entries.find((entry) => entry.tag === TAG.stateSize)?.value;
  }

  /**
   * Runs an event, and returns its answer, the objects that it gives and its timers. It throws if the event fails.
   * `state` and `other` are numbers of states, `input` is a format's, `key` has a process step's FIELDs and their
   * values, and `records` lists the events of a whole window. A result's window runs from `time` to `clock`.
   */
  run({ op = "record", state = 0, other, watermark, key = {}, records, ...event }) {
    const { guest, stateSize } = this;
    const lend = (index) => {
      const bytes = this.states[index] ?? Buffer.alloc(stateSize ?? 0);
      return guest.put(stateSize ? bytes : guest.span(bytes));
    };
    const encode = (op, address, argument, { time = 0, clock = 0, record, input }) => {
      const values = input === undefined ? this.fields.map((path) => lookUp(record, path)) : [Buffer.from(input)];
      const head = [words(OPS.indexOf(op), address), long(time), long(clock), argument];
      return Buffer.concat([...head, ...[...values, ...Object.values(key)].map((value) => guest.value(value))]);
    };
    const address = lend(state);
    const argument = records
      ? guest.list(records.map((row) => encode("record", 0, long(0), row)))
      : long(other === undefined ? (watermark ?? NO_TIME) : lend(other));
    const { first, entries } = guest.call("wasmflow_run", [encode(op, address, argument, event)], Object.keys(key));
    this.states[state] = Buffer.from(
      stateSize ? guest.memory.subarray(address, address + stateSize) : guest.at(address),
    );

    const answer = guest.memory.readBigInt64LE(first + 24);
    const outcome = { answer: answer === NO_TIME ? undefined : exact(answer), gives: [], timers: [] };
    for (const { tag, name, value } of entries) {
      if (tag in TIMERS) outcome.timers.push(`${TIMERS[tag]} ${value}`);
      else if (tag !== TAG.member) outcome.gives.push({ ...(tag === TAG.pass ? event.record : value) });
      else {
        if (outcome.gives.length === 0) outcome.gives.push({});
        delete outcome.gives.at(-1)[name];
        if (value !== undefined) outcome.gives.at(-1)[name] = value;
      }
    }
    return outcome;
  }
}

const words = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);
const long = (integer) => Buffer.from(BigInt64Array.of(BigInt(integer)).buffer);

/** An instance, and the request that is being written in its buffer. */
class Guest {
  constructor(module, role) {
    const abort = (message) => {
      const length = message && this.memory.readUInt32LE(message - 4);
      throw new Error(`panic: ${this.memory.toString("utf16le", message, message + length)}`);
    };
    const fd_write = (_, parts) => void process.stderr.write(this.at(parts).toString());
    const imports = { env: { abort, seed: () => 1 }, wasi_snapshot_preview1: { fd_write } };
    this.exports = new WebAssembly.Instance(module, imports).exports;
    this.role = role;
    this.buffer = this.free = this.exports.wasmflow_buffer(BUFFER_BYTES);
  }

  get memory() {
    return Buffer.from(this.exports.memory.buffer);
  }

  put(bytes) {
    const address = this.free;
    this.free += Math.ceil(bytes.length / 8) * 8;
    if (this.free > this.buffer + BUFFER_BYTES) throw new Error("the event is too large for a test");
    bytes.copy(this.memory, address);
    return address;
  }

  span(bytes) {
    return words(this.put(bytes), bytes.length);
  }

  list(items) {
    return words(this.put(Buffer.concat(items)), items.length);
  }

  /** Returns the bytes of the span at an address. */
  at(span) {
    const address = this.memory.readUInt32LE(span);
    return this.memory.subarray(address, address + this.memory.readUInt32LE(span + 4));
  }

  value(value) {
    const scalar = (kind, bits) => Buffer.concat([words(kind, 0), bits]);
    const text = (kind, bytes) => Buffer.concat([words(kind, bytes.length), long(this.put(bytes))]);
    if (value === undefined || value === null) return scalar(value === null ? KIND.null : KIND.absent, long(0));
    if (typeof value === "boolean") return scalar(KIND.bool, long(value));
    if (typeof value === "bigint" || Number.isSafeInteger(value)) {
      const fits = BigInt.asIntN(64, BigInt(value)) === BigInt(value);
      return fits ? scalar(KIND.int, long(value)) : text(KIND.bigInt, Buffer.from(`${value}`));
    }
    if (typeof value === "number") return scalar(KIND.float, Buffer.from(Float64Array.of(value).buffer));
    if (typeof value === "string") return text(KIND.text, Buffer.from(value));
    if (Buffer.isBuffer(value)) return text(KIND.bytes, value);
    return text(Array.isArray(value) ? KIND.array : KIND.object, Buffer.from(json(value)));
  }

  valueAt(address) {
    const { memory } = this;
    const kind = memory.readUInt32LE(address);
    if (kind <= KIND.null) return kind === KIND.null ? null : undefined;
    if (kind === KIND.bool) return memory[address + 8] !== 0;
    if (kind === KIND.int) return exact(memory.readBigInt64LE(address + 8));
    if (kind === KIND.float) return memory.readDoubleLE(address + 8);
    const start = memory.readUInt32LE(address + 8);
    const text = memory.toString("utf8", start, start + memory.readUInt32LE(address + 4));
    if (kind === KIND.bigInt) return BigInt(text);
    return kind === KIND.text ? text : JSON.parse(text);
  }

  call(name, items, keys = []) {
    const spans = [this.list(items), this.list(keys.map((key) => this.value(key)))];
    const request = this.put(Buffer.concat([words(this.role, items[0]?.length ?? 0), ...spans, Buffer.alloc(24)]));
    this.free = this.buffer;
    if (this.exports[name](request)) throw new Error(this.at(request + 40).toString());
    const entries = Array.from({ length: this.memory.readUInt32LE(request + 36) }, (_, i) => {
      const entry = this.memory.readUInt32LE(request + 32) + 32 * i;
      return { tag: this.memory[entry], name: this.at(entry + 8).toString(), value: this.valueAt(entry + 16) };
    });
    return { first: spans[0].readUInt32LE(0), entries };
  }
}
