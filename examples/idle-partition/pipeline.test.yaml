ends: false # So each result comes of the watermark, and not of the end of the file.
input:
  - file: meters.jsonl

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, readings: 10, meters: 3, closed_at: 2024-05-01T12:01:20Z}
    - {window_start: 2024-05-01T12:01:00.000Z, window_end: 2024-05-01T12:02:00.000Z, readings: 3, meters: 1, closed_at: 2024-05-01T12:02:20Z}
  late:
    - {arrived: 2024-05-01T12:01:20Z, time: 2024-05-01T12:00:40Z, meter: stuck}
    - {arrived: 2024-05-01T12:01:40Z, time: 2024-05-01T12:00:40Z, meter: stuck}
