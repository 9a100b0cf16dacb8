# 5,000 records a second meet a step that takes about 1 ms for each.
sources:
  events:
    generate:
      rate: 5000
      count: ${COUNT:-15000}
    time: $clock # The time at which a record enters the pipeline.
    watermark: {bound: 0}
steps:
  - map:
      plugin: slow
      config:
        rounds: ${ROUNDS:-500000}
  - window:
      tumble: 1s
      aggregate: {records: count()}
