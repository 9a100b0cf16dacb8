input:
  - file: access.log

expect:
  results:
    - {window_start: 2024-05-01T11:55:00.000Z, window_end: 2024-05-01T12:05:00.000Z, path: /, views: 3, visitors: 3, rank: 1}
    - {window_start: 2024-05-01T11:55:00.000Z, window_end: 2024-05-01T12:05:00.000Z, path: /pricing, views: 2, visitors: 2, rank: 2}
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:10:00.000Z, path: /docs, views: 4, visitors: 3, rank: 1}
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:10:00.000Z, path: /, views: 3, visitors: 3, rank: 2}
    - {window_start: 2024-05-01T12:05:00.000Z, window_end: 2024-05-01T12:15:00.000Z, path: /docs, views: 3, visitors: 3, rank: 1}
    - {window_start: 2024-05-01T12:05:00.000Z, window_end: 2024-05-01T12:15:00.000Z, path: /pricing, views: 1, visitors: 1, rank: 2}
