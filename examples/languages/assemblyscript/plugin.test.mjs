// Run with: node --test

import assert from "node:assert/strict";
import { test } from "node:test";
import { build } from "../../../sdk/assemblyscript/testing.mjs";

const configure = build(new URL(".", import.meta.url));

test("time is the field", () => {
  assert.equal(configure("time", { field: "ts" }).run({ record: { ts: 1500 } }).answer, 1500);
});

test("the watermark trails the highest time", () => {
  const watermark = configure("watermark", { bound_ms: 10 });
  const answers = [-50, 100, 95].map((time) => watermark.run({ op: "record and poll", time }).answer);
  assert.deepEqual(answers, [-61, 89, 89]);
});

test("a window is summed up", () => {
  const window = configure("window", { field: "v", label: "a" });
  for (const v of [3, 9]) window.run({ record: { v } });
  window.run({ record: { v: 2 }, state: 1 });
  window.run({ op: "merge", other: 1 });
  assert.deepEqual(window.run({ op: "result" }).gives, [{ count: 3, sum: 14, min: 2, max: 9, label: "a" }]);
  assert.throws(() => window.run({ record: { v: 2n ** 63n - 1n } }), /does not fit/);
});
