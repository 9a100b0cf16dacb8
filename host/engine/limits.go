package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"wasmflow/host/exchange"
	"wasmflow/host/flow"
	"wasmflow/host/limits"
	"wasmflow/host/record"
	"wasmflow/host/sequencer"
	"wasmflow/host/timestamp"
)

// ErrMemory is wrapped by the error of a run whose state has outgrown its budget.
var ErrMemory = errors.New("state has outgrown the memory budget")

// checkLimits stops a run before the kernel has to.
func (e *Engine) checkLimits() error {
	var partitionBytes int64
	for _, source := range e.sequencer.Sources {
		for i := 0; source.Partitioned() && i < len(source.Logs); i++ {
			if partitionBytes += source.Logs[i].Bytes(); source.Logs[i].Len() > limits.Partitions {
				return fmt.Errorf("source %s has more than %s partitions; set watermark.partition_by to a field with fewer values, or to none",
					source.Node.Name, humanize.Comma(limits.Partitions))
			}
		}
	}
	err := e.checkMemory(exchange.Leader, partitionBytes)
	for worker := 1; worker < e.workers() && err == nil; worker++ {
		err = e.checkMemory(worker, 0)
	}
	return err
}

func (e *Engine) checkMemory(worker int, total int64) error {
	largest, most := e.graph.Nodes[0], total
	for i, node := range e.graph.Nodes {
		bytes := e.statsOn(worker, i).Bytes
		if total += bytes; bytes > most {
			largest, most = node, bytes
		}
	}
	budget := e.budgetOn(worker)
	if budget == 0 || total <= budget*3/4 {
		return nil
	}
	if e.release = slices.ContainsFunc(e.sequencer.Logs, (*sequencer.Log).Expects); e.release || total <= budget {
		return nil
	}
	return fmt.Errorf("%w of %s: step %s holds %s, and %s; mend that, or raise `memory` in the pipeline file",
		ErrMemory, humanize.IBytes(uint64(budget)), largest.Name, humanize.IBytes(uint64(most)), e.describeHolder(largest))
}

// holder follows a node's watermark up to the log that holds it, and returns that log's index. ok is false if all of
// the inputs at some point are idle.
func (e *Engine) holder(node *flow.Node) (log int, ok bool) {
	for node.Inlet != nil {
		input, ok := node.Inlet.Holder()
		if !ok {
			return 0, false
		}
		node = e.nodes[e.Plan.Pipeline.Step(node.Name).Inputs()[input]]
	}
	return e.sequencer.Sources[slices.Index(e.graph.Nodes, node)].Holder()
}

func (e *Engine) describeHolder(node *flow.Node) string {
	index, ok := e.holder(node)
	if !ok {
		return "its watermark stands still since all its input is idle"
	}
	f, log := e.intake.feeds[index], e.sequencer.Logs[index]
	if e.Plan.Pipeline.Source(f.source).Watermark == nil {
		return fmt.Sprintf("source %s has no `watermark`, so nothing closes until it ends", f.source)
	}
	holder := fmt.Sprintf("%s of source %s", f.name, f.source)
	if partition, ok := log.Holder(); ok && !partition.Name.IsNull() {
		holder = fmt.Sprintf("partition %s of source %s", partition.Name, f.source)
	}
	if log.Watermark() == record.NoTime {
		return holder + " has given no watermark"
	}
	return fmt.Sprintf("%s holds the watermark at %s", holder, timestamp.Append(nil, log.Watermark()))
}
