package format

import (
	"bytes"
	"cmp"
	"slices"

	"wasmflow/host/record"
	"wasmflow/host/source"
)

// pluginCall holds the items of one chunk, and what became of them.
type pluginCall struct {
	items   [][]byte
	places  []place
	results []pluginResult
}

type pluginResult struct {
	// order is twice the item's index plus one, or twice that of the next item for what the plugin is not shown.
	order int
	at    place
	text  string
	fault *record.Fault
}

func (d *Decoder) callPlugin(chunk *source.Chunk) {
	call := &d.plugin
	call.gather(chunk, d.at)
	if len(call.items) > 0 {
		d.options.Plugin(call.items,
			func(index int, text []byte) { call.answer(index, d.batch.Keep(text), nil) },
			func(index int, fault *record.Fault) {
				unreadable := *fault
				unreadable.Unreadable = true
				call.answer(index, record.Borrow(call.items[index]), &unreadable)
			})
	}
	slices.SortStableFunc(call.results, func(a, b pluginResult) int { return cmp.Compare(a.order, b.order) })
	for _, result := range call.results {
		if d.at = result.at; result.fault != nil {
			d.reject(result.text, result.fault)
		} else {
			d.object(d.oneLine(trim(result.text)))
		}
	}
}

func (c *pluginCall) gather(chunk *source.Chunk, at place) {
	c.items, c.places, c.results = c.items[:0], c.places[:0], c.results[:0]
	for i := range chunk.Messages {
		m := &chunk.Messages[i]
		if data, fault := checked(m); fault != nil {
			c.results = append(c.results, pluginResult{2 * len(c.items), placeOf(m), record.Borrow(data), fault})
		} else {
			c.items, c.places = append(c.items, data), append(c.places, placeOf(m))
		}
	}
	if len(chunk.Messages) > 0 {
		return
	}
	for line := range bytes.Lines(chunk.Data) {
		if trim(record.Borrow(line)) != "" {
			c.items, c.places = append(c.items, bytes.TrimRight(line, "\r\n")), append(c.places, at)
		}
		at.position++
	}
}

func (c *pluginCall) answer(index int, text string, fault *record.Fault) {
	c.results = append(c.results, pluginResult{2*index + 1, c.places[index], text, fault})
}
