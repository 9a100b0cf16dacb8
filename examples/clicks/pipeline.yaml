# Counts each user's clicks, and what they spent, in windows of five minutes.
sources:
  clicks:
    file: clicks.jsonl
    time: time              # When the click happened, which need not be when it arrived.
    watermark: {bound: 30s} # Wait this long for clicks that come out of order.
steps:
  - filter: status == 200
  - window:
      key: uid
      tumble: 5m
      aggregate: {clicks: count(), spent: sum(price)}
