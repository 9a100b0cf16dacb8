# Three meters report. One falls silent, and the clock of another gets stuck while it keeps sending.
sources:
  meters:
    file: meters.jsonl
    time: time
    clock: arrived # When each record arrived, so that the file replays as it ran live. A stream knows this itself.
    watermark:
      bound: 2s
      partition_by: meter
      # By default a partition whose time has not risen for 30s is idle, and is no longer waited for.
steps:
  - window:
      tumble: 1m
      aggregate: {readings: count(), meters: count_distinct(meter)}
  - set: {closed_at: date($clock)}
late: discard # What the stuck meter sends after its minute has closed.
