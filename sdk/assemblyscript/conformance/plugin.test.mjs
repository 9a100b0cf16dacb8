// The vectors test the SDK. This tests the parts of testing.mjs that the example does not use.

import assert from "node:assert/strict";
import { test } from "node:test";
import { build } from "../testing.mjs";

const configure = build(new URL(".", import.meta.url));

test("values of each kind come back", () => {
  const map = configure("map", { field: "a.b" });
  for (const value of [null, true, -3, 2n ** 62n, 1.5, 2n ** 64n, "é", [1], { c: {} }]) {
    assert.deepEqual(map.run({ record: { do: "echo", a: { b: value } } }).gives[0].value, value);
  }
  assert.deepEqual(map.run({ record: { do: "amend", z: 1 } }).gives, [{ z: 1, v: 2 }]);
  assert.throws(() => map.run({ record: { do: "panic" } }), /asked to panic/);
});

test("a format has its input", () => {
  assert.deepEqual(configure("format").run({ input: "é," }).gives, [{ text: "é", bytes: 2 }]);
});

test("a process has its key, its state and timers", () => {
  const process = configure("process");
  assert.deepEqual(process.run({ record: { v: "x" }, time: 1 }).timers, ["set event 11", "set clock 10"]);
  assert.deepEqual(process.run({ op: "event timer", time: 11, watermark: 12, key: { k: "a" } }).gives, [
    { k: "a", event: "event timer", time: 11, watermark: 12, clock: 0, state: "x" },
  ]);
});

test("a whole window has its records", () => {
  const records = ["a", "b"].map((v) => ({ record: { v } }));
  assert.equal(configure("window", { kind: "whole" }).run({ op: "result", records }).gives[0].text, "ab");
});
