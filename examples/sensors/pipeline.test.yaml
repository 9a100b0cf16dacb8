ends: false # At the end of time every sensor would be silent.
input:
  - file: readings.csv

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, sensor: attic, readings: 2, celsius: 25}
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, sensor: cellar, readings: 2, celsius: 11.25}
    - {alert: silent, sensor: cellar, last_seen: 2024-05-01T12:00:32Z}
