input:
  - file: clicks.jsonl

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:05:00.000Z, uid: u1, clicks: 3, spent: 20.25}
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:05:00.000Z, uid: u2, clicks: 1, spent: 4.5}
    - {window_start: 2024-05-01T12:05:00.000Z, window_end: 2024-05-01T12:10:00.000Z, uid: u2, clicks: 2, spent: 30}
    - {window_start: 2024-05-01T12:05:00.000Z, window_end: 2024-05-01T12:10:00.000Z, uid: u3, clicks: 1, spent: 4.5}
