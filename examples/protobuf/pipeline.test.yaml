input:
  - file: readings.base64

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, sensor: roof, readings: 2, celsius: 0.75}
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, sensor: shed, readings: 2, celsius: 7.5}
    - {window_start: 2024-05-01T12:01:00.000Z, window_end: 2024-05-01T12:02:00.000Z, sensor: roof, readings: 1, celsius: -2.5}
