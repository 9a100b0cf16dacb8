# Each customer's usage by calendar month, from meters that send a record again when they are unsure that it arrived.
sources:
  usage:
    file: usage.jsonl
    time: time
    watermark: {bound: 1d} # A month is billed a day after it ends.
steps:
  - dedupe: {key: id, within: 7d} # The first record with an id passes.
  - window:
      key: customer
      tumble: 1mo
      zone: Europe/Vienna # Months begin at midnight there, whether or not it is summer time.
      aggregate: {records: count(), kwh: sum(kwh)}
  - set: {cents: kwh * 25}
