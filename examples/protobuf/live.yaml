# The same on NATS, where each message is the bytes of one Reading.
name: protobuf-live
sources:
  readings:
    nats: {subject: readings}
    format: {plugin: decode}
    time: time_ms
    watermark: {bound: 5s}
steps:
  - window:
      key: sensor
      tumble: 1m
      aggregate: {readings: count(), celsius: avg(celsius)}
