# The same count on NATS. With no --nats, it starts a server of its own.
name: clicks-live
sources:
  clicks:
    nats: {subject: "clicks.>"}
    time: time
    watermark:
      bound: 30s          # Each subject has a watermark of its own.
      when_quiet: advance # Close the last windows even if no more clicks come.
steps:
  - filter: status == 200
  - window:
      key: uid
      tumble: 5m
      aggregate: {clicks: count(), spent: sum(price)}
sinks:
  - nats: {subject: "stats.{uid}"}
