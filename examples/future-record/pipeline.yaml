# One sender's clock is set to 2099.
sources:
  events:
    file: events.jsonl
    time: time
    watermark:
      bound: 5s
      # By default a record more than 1m ahead of the clock moves no watermark. To see why, add `max_future: none`.
steps:
  - window:
      tumble: 1m
      aggregate: {events: count()}
