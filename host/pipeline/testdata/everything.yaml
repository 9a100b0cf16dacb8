name: shop
memory: 2GiB
checkpoint: 1m30s
sources:
  orders:
    nats: {subject: ["orders.*", "returns.>"], stream: SHOP, start: 2024-05-01T12:00:00+02:00}
    time: &time {field: ts, format: unix_ms}
    watermark: {bound: 1.5s, expect: [orders.eu], idle: {from: 10m}, max_future: none}
  payments:
    file: [payments/*.csv, "-"]
    format: csv
    time: {<<: *time, field: paid at, zone: Europe/Vienna}
    clock: arrived
    watermark:
      plugin: ${PLUGINS:-plugins}/adaptive
      config: {late_ratio: 0.01, id: 18446744073709551617, zip: 007, on: true, list: [1_000, null]}
      limits: {memory: 64MiB, fuel: 1_000_000}
      partition_by: till
      expect: [1, "1"]
      idle: never
  load:
    generate: {rate: 10, count: 100, disorder: 2s}
    time: $clock
steps:
  - from: orders
    filter: total > 0
  - name: big
    set: {z: 1, a: total * 2, nothing: null}
  - join: {with: payments, key: {left: id, right: order}, between: [-1m, 10m], type: left}
  - window:
      key: [big.shop, big.till]
      tumble: 1mo
      zone: America/New_York
      aggregate: {n: count(), spent: sum(big.total)}
  - filter: n > 1
  - top: {n: 3, by: spent}
  - {from: load, sort: {}}
  - dedupe: {key: id, within: 1h}
  - map: {plugin: slow.wasm}
  - process: {key: id, plugin: silence, ttl: 1d}
sinks:
  - from: top
    nats: {subject: "stats.shop-{big.shop}.best", watermarks: true}
  - file: out/silent.jsonl
late: discard
rejected: {nats: {subject: shop.rejected}}
