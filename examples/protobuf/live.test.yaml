input:
  - base64: CgRyb29mEIjjmqDzMRkAAAAAAAD4Pw== # roof, 12:00:05, 1.5
  - base64: CgRyb29mELjNnKDzMQ== # roof, 12:00:35, and 0, which is left out
  - base64: CgRyb29mENDCnaDzMRkAAAAAAAASQCBX # roof, 12:00:50, 4.5, and a field 4
  - base64: CgRybw== # Cut short.
  - base64: CgRyb29mEOi3nqDzMRkAAAAAAAAEwA== # roof, 12:01:05, -2.5

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, sensor: roof, readings: 3, celsius: 2}
  rejected:
    - "\n\x04ro"
