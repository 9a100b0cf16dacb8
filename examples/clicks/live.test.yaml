input:
  - at: 2024-05-01T12:04:50Z
  - {subject: clicks.web, record: {time: 2024-05-01T12:04:50Z, uid: u1, status: 200, price: 3}}
  - wait: 20s
  - {subject: clicks.web, record: {time: 2024-05-01T12:05:10Z, uid: u2, status: 200, price: 5}}
  # Out of order, but within the bound.
  - {subject: clicks.web, record: {time: 2024-05-01T12:04:58Z, uid: u1, status: 200, price: 4}}
  - wait: 25s
  - {subject: clicks.web, record: {time: 2024-05-01T12:05:35Z, uid: u2, status: 200, price: 1}}
  # Its window has closed.
  - {subject: clicks.web, record: {time: 2024-05-01T12:04:59Z, uid: u1, status: 200, price: 9}}
  - {subject: clicks.web, text: not JSON}
  # Nothing more comes, and the second window closes all the same.
  - wait: 10m

expect:
  results:
    - {$subject: stats.u1, window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:05:00.000Z, uid: u1, clicks: 2, spent: 7}
    - {$subject: stats.u2, window_start: 2024-05-01T12:05:00.000Z, window_end: 2024-05-01T12:10:00.000Z, uid: u2, clicks: 2, spent: 6}
  late:
    - {time: 2024-05-01T12:04:59Z, uid: u1, status: 200, price: 9}
  rejected:
    - "not JSON"
