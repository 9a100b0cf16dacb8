# One plugin gives event time, watermarks and a window function. PLUGIN picks the language that it is written in.
sources:
  bids:
    file: bids.jsonl
    time:
      plugin: ${PLUGIN:-go}
      config: {field: ts}
    watermark:
      plugin: ${PLUGIN:-go}
      config: {bound_ms: 1000}
steps:
  - window:
      key: auction
      tumble: 10s
      plugin: ${PLUGIN:-go}
      config: {field: price}
