input:
  - file: sales.jsonl

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, sales: 2, total: 11}
    - {window_start: 2024-05-01T12:01:00.000Z, window_end: 2024-05-01T12:02:00.000Z, sales: 2, total: 22}
    - {window_start: 2024-05-01T12:02:00.000Z, window_end: 2024-05-01T12:03:00.000Z, sales: 2, total: 33}
