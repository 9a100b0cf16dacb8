backlog: true # The stream holds all this before the pipeline starts.
input:
  - {at: 2024-05-01T12:00:10Z, subject: sales.east, record: {time: 2024-05-01T12:00:10Z, amount: 10}}
  - {at: 2024-05-01T12:01:10Z, subject: sales.east, record: {time: 2024-05-01T12:01:10Z, amount: 20}}
  - {at: 2024-05-01T12:02:10Z, subject: sales.east, record: {time: 2024-05-01T12:02:10Z, amount: 30}}
  # West was cut off, and sends what it has kept. It is waited for, although it was silent for longer than `idle`.
  - at: 2024-05-01T12:02:30Z
  - {subject: sales.west, record: {time: 2024-05-01T12:00:20Z, amount: 1}}
  - {subject: sales.west, record: {time: 2024-05-01T12:01:20Z, amount: 2}}
  - {subject: sales.west, record: {time: 2024-05-01T12:02:20Z, amount: 3}}

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, sales: 2, total: 11}
    - {window_start: 2024-05-01T12:01:00.000Z, window_end: 2024-05-01T12:02:00.000Z, sales: 2, total: 22}
