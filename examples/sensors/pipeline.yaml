# Averages each sensor's temperature by the minute, and reports a sensor that has gone silent.
sources:
  readings:
    file: readings.csv
    time: time
    watermark: {bound: 5s}
steps:
  - name: averages
    window:
      key: sensor
      tumble: 1m
      aggregate: {readings: count(), celsius: avg(celsius)}
  - name: silent
    from: readings # A second branch.
    process:
      key: sensor
      plugin: ../../plugins/silence
      config: {after_ms: 45000}
  - name: alerts
    select: {alert: '"silent"', sensor: sensor, last_seen: date(last_seen)}
sinks:
  - from: [averages, alerts]
    file: "-"
