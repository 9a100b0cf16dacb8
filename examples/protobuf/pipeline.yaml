# Averages readings that are encoded as protobuf. The file has one on each line, in base64.
sources:
  readings:
    file: readings.base64
    format:
      plugin: decode
      config: {base64: true}
    time: time_ms # A field that the plugin gives.
    watermark: {bound: 5s}
steps:
  - window:
      key: sensor
      tumble: 1m
      aggregate: {readings: count(), celsius: avg(celsius)}
