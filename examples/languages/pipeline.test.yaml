input:
  - file: bids.jsonl

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:00:10.000Z, auction: 1, count: 2, sum: 250, min: 100, max: 150}
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:00:10.000Z, auction: 2, count: 1, sum: 40, min: 40, max: 40}
    - {window_start: 2024-05-01T12:00:10.000Z, window_end: 2024-05-01T12:00:20.000Z, auction: 1, count: 1, sum: 180, min: 180, max: 180}
    - {window_start: 2024-05-01T12:00:10.000Z, window_end: 2024-05-01T12:00:20.000Z, auction: 2, count: 1, sum: 55, min: 55, max: 55}
