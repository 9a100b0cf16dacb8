input:
  - at: 2024-05-01T12:00:00Z
  - {subject: sensors.1, record: {room: hall, at: 1714564800000, watts: 100}}
  - {subject: sensors.3, record: {room: hall, at: 1714564800000, watts: 120}}
  # The clock of sensors.3 has stopped, and holds the first window open.
  - wait: 8s
  - {subject: sensors.1, record: {room: hall, at: 1714564808000, watts: 110}}
  - {subject: sensors.3, record: {room: hall, at: 1714564800000, watts: 130}}
  # After 12s it is idle. The window closes, and its next record is late.
  - wait: 5s
  - {subject: sensors.3, record: {room: hall, at: 1714564800000, watts: 140}}

expect:
  stats:
    - {$subject: stats.hall, window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:00:02.000Z, room: hall, count: 3, sum: 350, min: 100, max: 130, label: v1}
  screen:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:00:02.000Z, room: hall, count: 3, sum: 350, min: 100, max: 130, label: v1}
  late:
    - {room: hall, at: 1714564800000, watts: 140}
