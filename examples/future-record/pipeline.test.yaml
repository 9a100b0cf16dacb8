input:
  - at: 2024-05-01T12:02:00Z
  - file: events.jsonl

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, events: 2}
    - {window_start: 2024-05-01T12:01:00.000Z, window_end: 2024-05-01T12:02:00.000Z, events: 2}
    - {window_start: 2099-01-01T00:00:00.000Z, window_end: 2099-01-01T00:01:00.000Z, events: 1}
