package rewrite

import "strings"

// appendConstant copies a constant expression. With no imported globals, that is one instruction.
func (m *module) appendConstant(out []byte, r *reader) []byte {
	start := r.at
	switch op := r.byte(); op {
	case opRefFunc:
		out = appendUint(append(out, op), m.function(r))
	case opI32Const, opI64Const, opF32Const, opF64Const, opRefNull, opVector:
		r.skipOperands(op)
		out = append(out, r.since(start)...)
	default:
		r.malformed("a constant is expected")
	}
	r.endConstant()
	return append(out, opEnd)
}

func (r *reader) endConstant() {
	if r.byte() != opEnd {
		r.unsupported("a constant of several instructions")
	}
}

func (m *module) readElements() {
	const inactive, explicitTable, expressions = 1, 2, 4
	entries := 0
	m.each(elementSection, maxSegments, "element segments", func(r *reader) {
		flags := r.index(8, "kind of element segment")
		item := []byte{byte(flags)}
		if flags&inactive == 0 {
			if flags&explicitTable != 0 {
				item = appendUint(item, int(r.u32()))
			}
			item = m.appendConstant(item, r)
		}
		switch {
		case flags&(inactive|explicitTable) == 0:
		case flags&expressions != 0:
			item = append(item, r.valueType())
		default:
			item = append(item, r.byte())
		}
		n := r.count()
		entries += n
		atMost(entries, maxTableEntries, "entries in element segments")
		item = appendUint(item, n)
		for range n {
			if flags&expressions != 0 {
				item = m.appendConstant(item, r)
			} else {
				item = appendUint(item, m.function(r))
			}
		}
		m.out[elementSection].add(item...)
	})
}

// readData joins segments that lie close together. Go's linker leaves out each run of zeros, and the tens of
// thousands of segments that remain would be most of the cost of an instance.
func (m *module) readData() {
	const passive, explicitMemory, maxGap = 1, 2, 256
	out := &m.out[dataSection]
	// Code can name a segment only if their number is declared, and then they must keep their indexes.
	numbered := m.in[dataCountSection] != nil
	if numbered {
		m.out[dataCountSection].n = m.in[dataCountSection].index(maxSegments+1, "data segment")
		m.in[dataCountSection].finish()
	}
	var run []byte
	var runStart, highest int64
	flush := func() {
		if run != nil {
			out.add(appendBytes(append(appendInt([]byte{0, opI32Const}, int32(runStart)), opEnd), run)...)
		}
		run = nil
	}
	m.each(dataSection, maxSegments, "data segments", func(r *reader) {
		switch r.index(3, "kind of data segment") {
		case passive:
			flush()
			out.add(appendBytes([]byte{passive}, r.bytes())...)
			return
		case explicitMemory:
			r.skipMemory()
		}
		if r.byte() != opI32Const {
			r.malformed("an address is expected")
		}
		start := int64(uint32(r.s33()))
		r.endConstant()
		// Zeros may fill a gap only if no earlier segment has written there.
		gap := start - highest
		if numbered || run == nil || runStart+int64(len(run)) != highest || gap < 0 || gap > maxGap {
			flush()
			run, runStart, gap = []byte{}, start, 0
		}
		run = append(append(run, make([]byte, gap)...), r.bytes()...)
		highest = max(highest, runStart+int64(len(run)))
	})
	flush()
}

// appendNames keeps the names of functions, for stack traces.
func (m *module) appendNames(out []byte) []byte {
	const functionNames = 1
	var names vector
	for r := m.in[customSection]; r != nil && r.more(); {
		id, part := r.byte(), r.part()
		if id != functionNames {
			continue
		}
		n := part.count()
		atMost(names.n+n, maxSymbols+maxFunctions, "names")
		for range n {
			index, name := m.shift(int(part.u32()&(1<<31-1))), part.bytes()
			name = name[:min(len(name), maxNameBytes)]
			names.add(appendBytes(appendUint(nil, index), strings.ToValidUTF8(string(name), "?"))...)
		}
	}
	section := appendBytes(append(appendBytes(nil, "name"), functionNames), names.encode())
	return appendBytes(append(out, customSection), section)
}
