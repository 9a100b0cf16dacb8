# Gives each order its payment, if one came within ten minutes, and its value in euros at the rate of its time.
sources:
  orders: {file: orders.jsonl, time: time, watermark: {bound: 10s}}
  payments: {file: payments.jsonl, time: time, watermark: {bound: 10s}}
  rates: {file: rates.csv, time: time, watermark: {bound: 0}}
steps:
  - from: orders
    join: {with: rates, key: currency, as_of: true, type: left} # The latest rate that is not after the order.
  - name: priced
    select: {id: orders.id, euros: "round(orders.amount * rates.euros * 100) / 100"}
  - join:
      with: payments
      key: {left: id, right: order}
      between: [0, 10m]
      type: left # An order with no payment comes out too, once its ten minutes are over.
  - select: {order: priced.id, euros: priced.euros, paid: payments != nil, method: payments.method}
