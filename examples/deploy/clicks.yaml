# The pipeline that the folders beside it deploy. It needs a stream that takes clicks.>.
name: clicks
sources:
  clicks:
    nats: {subject: "clicks.>"}
    time: time
    watermark: {bound: 5s}
steps:
  - name: per-user
    window:
      key: uid
      tumble: 1m
      aggregate: {clicks: count()}
sinks:
  - nats: {subject: "stats.{uid}"}
