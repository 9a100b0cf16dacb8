package plan

import (
	"fmt"
	"slices"

	"wasmflow/host/flow"
	"wasmflow/host/format"
	"wasmflow/host/key"
	"wasmflow/host/pipeline"
	"wasmflow/host/plugin"
	"wasmflow/host/record"
	"wasmflow/host/source"
	"wasmflow/host/timestamp"
	"wasmflow/host/watermark"
)

// Source is a compiled source.
type Source struct {
	*pipeline.Source
	Rules watermark.Rules
	// Each of these is nil unless a plugin has that role.
	FormatPlugin, TimePlugin, WatermarkPlugin *plugin.Plugin

	shape       *flow.Shape
	time, clock *timeField
}

type timeField struct {
	record.Field
	parser *timestamp.Parser
	// what begins the reason for a record whose field cannot be read.
	what string
}

func (c *compiler) source(spec *pipeline.Source) *Source {
	shape := c.shapes[spec.Name]
	s := &Source{Source: spec, shape: shape, Rules: watermark.Rules{Watermark: spec.Watermark}}
	s.FormatPlugin = c.plugin(spec.Format.Plugin, plugin.Format, shape)
	switch {
	case spec.Time == nil:
	case spec.Time.Plugin != nil:
		s.TimePlugin = c.plugin(spec.Time.Plugin, plugin.Time, shape)
	case spec.Time.Field == "$clock":
		s.Rules.TimeIsClock = true
	default:
		s.time = c.timeField("time", &spec.Time.TimeField, shape)
	}
	if spec.Clock != nil {
		s.clock = c.timeField("clock", spec.Clock, shape)
	}
	if rules := spec.Watermark; rules != nil {
		if s.Rules.Partition = key.NewFields(nil, nil); rules.PartitionBy != "" {
			s.Rules.Partition = key.NewFields([]string{rules.PartitionBy}, &shape.Layout)
		}
		if s.WatermarkPlugin = c.plugin(rules.Plugin, plugin.Watermark, shape); s.WatermarkPlugin != nil {
			s.Rules.Generator = s.WatermarkPlugin.NewGenerator()
		}
	}
	return s
}

func (c *compiler) timeField(role string, spec *pipeline.TimeField, shape *flow.Shape) *timeField {
	parser, err := timestamp.New(spec.Format, spec.Zone)
	c.check(spec.Place, err)
	return &timeField{shape.Field(spec.Field), parser, fmt.Sprintf("%s field %q: ", role, spec.Field)}
}

// read returns a record's time, or else gives the record a fault.
func (f *timeField) read(r *record.Record) int64 {
	ms, fault := f.parser.Parse(f.Of(r))
	if fault != nil {
		r.Fault = &record.Fault{Reason: f.what + fault.Reason, Detail: fault.Detail}
	}
	return ms
}

// Slots is the number of fields in the source's records.
func (s *Source) Slots() int { return len(s.shape.Fields()) }

// WatermarkReads says what the source's watermark needs of a record, beside its times and its origin.
func (s *Source) WatermarkReads() (slots []int, text bool) {
	var names []string
	if s.Watermark != nil {
		names = append(names, s.Watermark.PartitionBy)
	}
	if s.WatermarkPlugin != nil {
		names, text = append(names, s.WatermarkPlugin.Fields()...), s.WatermarkPlugin.WantsText()
	}
	for slot, name := range s.shape.Fields() {
		if slices.Contains(names, name) {
			slots = append(slots, slot)
		}
	}
	return slots, text
}

// Decoder turns a source's chunks into records with their fields, clocks and times. It belongs to one thread.
type Decoder struct {
	source   *Source
	format   *format.Decoder
	assigner *plugin.Assigner
}

// NewDecoder returns a decoder for one thread.
func (s *Source) NewDecoder() *Decoder {
	options := format.Options{Format: s.Format.Name, Decimal: s.Decimal, Unnest: s.Unnest, Fields: s.shape.Fields()}
	if s.FormatPlugin != nil {
		options.Plugin = s.FormatPlugin.NewDecoder().Decode
	}
	d := &Decoder{source: s, format: format.NewDecoder(options)}
	if s.TimePlugin != nil {
		d.assigner = s.TimePlugin.NewAssigner()
	}
	return d
}

// Decode fills an empty batch. What cannot be used has a Fault, and stays in its place.
func (d *Decoder) Decode(chunk *source.Chunk, batch *record.Batch) {
	s := d.source
	d.format.Decode(chunk, batch)
	s.shape.Survey(batch.Records)
	partitioned := s.Watermark != nil && s.Watermark.PartitionBy != ""
	if s.clock != nil || s.time != nil || partitioned {
		for _, r := range batch.Records {
			if s.clock != nil && r.Fault == nil {
				r.Clock = s.clock.read(r)
			}
			if s.time != nil && r.Fault == nil {
				r.Time = s.time.read(r)
			}
			if partitioned && r.Fault == nil && s.Rules.Partition.TooLong(r) {
				r.Fault = key.TooLong
			}
		}
	}
	if d.assigner != nil {
		d.assigner.Assign(batch.Records)
	}
}
