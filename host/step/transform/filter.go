package transform

import (
	"wasmflow/host/expression"
	"wasmflow/host/flow"
	"wasmflow/host/record"
)

// Filter keeps the records for which an expression is true. They keep their shape.
func Filter(options Options, condition *expression.Expression) flow.Operator {
	return newOperator(options, 4*cheapShare, func(w *worker) func([]flow.Item) {
		evaluator := condition.Evaluator()
		var scratch record.Batch
		return func(items []flow.Item) {
			for _, item := range items {
				scratch.Arena.Reset()
				if keep, fault := evaluator.Test(item.Record, &scratch.Arena); fault != nil {
					w.out[flow.Rejected].Add(w.Reject(item.Record, fault), item.Tick)
				} else if keep {
					w.out[flow.Results].Add(item.Record, item.Tick)
				}
			}
		}
	})
}
