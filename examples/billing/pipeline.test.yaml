input:
  - file: usage.jsonl

expect:
  results:
    - {window_start: 2024-02-29T23:00:00.000Z, window_end: 2024-03-31T22:00:00.000Z, customer: c1, records: 2, kwh: 160, cents: 4000}
    - {window_start: 2024-02-29T23:00:00.000Z, window_end: 2024-03-31T22:00:00.000Z, customer: c2, records: 1, kwh: 75, cents: 1875}
    - {window_start: 2024-03-31T22:00:00.000Z, window_end: 2024-04-30T22:00:00.000Z, customer: c1, records: 1, kwh: 8, cents: 200}
    - {window_start: 2024-03-31T22:00:00.000Z, window_end: 2024-04-30T22:00:00.000Z, customer: c2, records: 1, kwh: 60, cents: 1500}
