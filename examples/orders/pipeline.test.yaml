input:
  - {source: orders, file: orders.jsonl}
  - {source: payments, file: payments.jsonl}
  - {source: rates, file: rates.csv}

expect:
  results:
    - {order: o1, euros: 93, paid: true, method: card}
    - {order: o3, euros: 95, paid: true, method: transfer}
    - {order: o2, euros: 46.8, paid: false, method: null}
    - {order: o4, euros: 17.55, paid: false, method: null}
