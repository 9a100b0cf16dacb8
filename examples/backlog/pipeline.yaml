# A backlog in which all of one region's sales come before any of the other's.
sources:
  sales:
    file: sales.jsonl
    time: time
    watermark:
      bound: 5s
      partition_by: region # Each region has a watermark, and windows wait for the lowest.
      expect: [east, west] # A file does not say what it holds. A stream does: see live.yaml.
steps:
  - window:
      tumble: 1m
      aggregate: {sales: count(), total: sum(amount)}
