# Every five minutes, the two pages that were seen most in the last ten.
sources:
  requests:
    file: access.log # Add `follow: true` to keep reading a live log, through rotation.
    format: {plugin: ../../plugins/accesslog}
    time: time
    watermark: {bound: 10s}
steps:
  - filter: method == "GET" && status == 200
  - window:
      key: path
      hop: {size: 10m, every: 5m}
      aggregate: {views: count(), visitors: count_distinct(host)}
  - top: {n: 2, by: views}
