# A test's clock stands still while steps work, so this checks the results alone. The README shows how to time them.
ends: false
input:
  - {at: 2024-05-01T12:00:00.100Z, record: {id: 1}}
  - {at: 2024-05-01T12:00:00.999Z, record: {id: 2}}
  # The first record of the next second closes the window.
  - {at: 2024-05-01T12:00:01.000Z, record: {id: 3}}

expect:
  results:
    - {window_start: 2024-05-01T12:00:00.000Z, window_end: 2024-05-01T12:00:01.000Z, records: 2}
