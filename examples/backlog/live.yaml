# On NATS the defaults do it. Each subject has a watermark, and those that the stream holds count from the start.
name: backlog-live
sources:
  sales:
    nats: {subject: "sales.*"}
    time: time
    watermark: {bound: 5s}
steps:
  - window:
      tumble: 1m
      aggregate: {sales: count(), total: sum(amount)}
