ends: false
input:
  - record: {time: 2024-05-01T12:00:10Z, uid: u1}
  - record: {time: 2024-05-01T12:01:02Z, uid: u1}
  - record: {time: 2024-05-01T12:00:58Z, uid: u1}
  - record: {time: 2024-05-01T12:01:05Z, uid: u2}

expect:
  results:
    - {$subject: stats.u1, window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:01:00.000Z, uid: u1, clicks: 2}
