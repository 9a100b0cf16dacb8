// Package jsonscan checks JSON and picks fields out of it, in one pass and without building a tree.
package jsonscan

import (
	"slices"
	"strconv"
	"strings"

	"wasmflow/host/limits"
	"wasmflow/host/record"
)

// Projector reads a fixed list of FIELDs from one record after another. It belongs to one goroutine.
type Projector struct {
	fields []string
	// The two syntaxes have a tree each, since a shape learnt from a whole text may hold a newline.
	textRoot, lineRoot *node
	// byPath holds, by slot, what paths lead to, until it is known that no top-level name wins over them.
	byPath []record.Value
	// repeats pairs the slot of a FIELD that is listed again with its first.
	repeats [][2]int
	scratch []byte

	// These belong to the record in hand.
	syntax   syntax
	arena    *record.Arena
	overflow bool
}

// NewProjector prepares to read fields[i] into slot i.
func NewProjector(fields []string) *Projector {
	p := &Projector{fields: fields, textRoot: &node{}, lineRoot: &node{}, byPath: make([]record.Value, len(fields))}
	for slot, field := range fields {
		if first := slices.Index(fields, field); first < slot {
			p.repeats = append(p.repeats, [2]int{slot, first})
			continue
		}
		plant(p.textRoot, field, slot)
		plant(p.lineRoot, field, slot)
	}
	return p
}

func plant(n *node, field string, slot int) {
	n.reach(field).slot = slot
	// A path longer than the deepest record leads nowhere.
	if steps := strings.Split(field, "."); len(steps) > 1 && len(steps) <= limits.Nesting {
		for _, name := range steps {
			n.below = append(n.below, slot)
			n = n.reach(name)
		}
		n.slot = slot
	}
}

// Project checks that text is one JSON object and sets the slots of into, which must be zero, for the FIELDs that it
// has. Values borrow from text, or from arena if they had escapes. An error is a *record.Fault, and leaves into zero.
func (p *Projector) Project(text string, into []record.Value, arena *record.Arena) error {
	p.syntax = anyLines
	end := p.record(text, p.textRoot, into, arena)
	if end != len(text) {
		return refuse(text, end, into)
	}
	return p.finish(p.textRoot, into)
}

// ProjectLine is Project for the first line of data. With or without an error, that line is data[:length], and is
// followed by a newline or by nothing. A carriage return counts as part of it. A blank line gives ErrBlank.
func (p *Projector) ProjectLine(data string, into []record.Value, arena *record.Arena) (length int, err error) {
	p.syntax = oneLine
	end := p.record(data, p.lineRoot, into, arena)
	if end != len(data) && at(data, end) != '\n' {
		line, _, _ := strings.Cut(data, "\n")
		return len(line), refuse(line, end, into)
	}
	return end, p.finish(p.lineRoot, into)
}

// record reads an object and the space around it.
func (p *Projector) record(s string, root *node, into []record.Value, arena *record.Arena) int {
	if p.arena != arena { // Storing a pointer is costly while the collector runs.
		p.arena = arena
	}
	p.overflow = false
	p.forget(root)
	i := p.syntax.space(s, 0)
	if at(s, i) != '{' {
		return fail(wantObject, i)
	}
	return p.syntax.space(s, p.object(s, i, root, into, 1))
}

func refuse(text string, end int, into []record.Value) error {
	clear(into)
	if anyLines.space(text, 0) == len(text) {
		return ErrBlank
	}
	if end >= 0 {
		end = fail(wantEnd, end)
	}
	return explain(text, end)
}

func (p *Projector) finish(root *node, into []record.Value) error {
	for _, slot := range root.below {
		if into[slot].IsAbsent() {
			into[slot] = p.byPath[slot]
		}
	}
	for _, repeat := range p.repeats {
		into[repeat[0]] = into[repeat[1]]
	}
	if p.overflow {
		if slot := slices.IndexFunc(into, isInfinite); slot >= 0 {
			clear(into)
			return outOfRange(strconv.Quote(p.fields[slot]))
		}
	}
	return nil
}

func (p *Projector) forget(n *node) {
	for _, slot := range n.below {
		p.byPath[slot] = record.Value{}
	}
}

// object reads the object at i, which is the place n. Known leads, plain strings and plain integers are handled in
// line, since a call for each would cost as much as the work.
func (p *Projector) object(s string, i int, n *node, into []record.Value, depth int) int {
	for position := 0; ; position++ {
		var member *node
		known := false
		if position < len(n.shape) {
			l := &n.shape[position]
			known = (word(s, i)&l.mask[0]^l.head[0])|(word(s, i+8)&l.mask[1]^l.head[1]) == 0 &&
				(l.length <= 16 || i+l.length <= len(s) && s[i+16:i+l.length] == string(l.tail))
			if known {
				member, i = l.member, i+l.length
			}
		}
		if !known {
			if at(s, i) == '}' {
				return i + 1
			}
			quoted, escaped, start := p.syntax.nextName(s, i, position == 0)
			if quoted == "" {
				return start
			}
			name := quoted[1 : len(quoted)-1]
			if escaped {
				p.scratch = appendUnescaped(p.scratch[:0], name)
				name = record.Borrow(p.scratch)
			}
			member = n.find(name)
			n.learn(position, s, i, start, member)
			i = start
		}

		if w := word(s, i); byte(w) == '"' {
			if end := plainEnd(s, i+1); at(s, end) == '"' {
				if member == nil {
					i = end + 1
					continue
				} else if member.below == nil {
					into[member.slot], i = record.StringValue(s[i+1:end]), end+1
					continue
				}
			}
		} else if byte(w)-'1' < 9 {
			high, low := firstMark(notDigit(w)), 0
			var next uint64
			if high == 8 {
				next = word(s, i+8)
				low = firstMark(notDigit(next))
			}
			end := i + high + low
			if c := at(s, end); c == ',' || c == '}' {
				if member == nil {
					i = end
					continue
				} else if member.below == nil {
					value := decimal(w, high)
					if low > 0 {
						value = value*powersOfTen[low] + decimal(next, low)
					}
					into[member.slot], i = record.IntValue(int64(value)), end
					continue
				}
			}
		}
		if i = p.value(s, i, member, into, depth); i < 0 {
			return i
		}
	}
}

// value reads any value, at the place n or at one that is not wanted.
func (p *Projector) value(s string, i int, n *node, into []record.Value, depth int) (end int) {
	i = p.syntax.space(s, i)
	if n == nil {
		return p.syntax.value(s, i, depth)
	}
	p.forget(n) // The last of two members with one name wins as a whole.
	escaped := false
	switch c := at(s, i); {
	case c == '"':
		end, escaped = stringEnd(s, i)
	case c == '{' && n.below != nil:
		end = p.object(s, i, n, p.byPath, depth+1)
	case c == '[' && n.below != nil:
		end = p.array(s, i, n, depth+1)
	default:
		end = p.syntax.value(s, i, depth)
	}
	switch {
	case end < 0 || n.slot < 0:
	case escaped:
		p.scratch = appendUnescaped(p.scratch[:0], s[i+1:end-1])
		into[n.slot] = record.StringValue(p.arena.Keep(p.scratch))
	case s[i] == '"':
		into[n.slot] = record.StringValue(s[i+1 : end-1])
	default:
		into[n.slot] = convert(s, i, end)
		p.overflow = p.overflow || isInfinite(into[n.slot])
	}
	return end
}

func (p *Projector) array(s string, i int, n *node, depth int) int {
	return p.syntax.array(s, i, depth, func(index, start int) int {
		for _, child := range n.children {
			if child.index == index {
				return p.value(s, start, child, p.byPath, depth)
			}
		}
		return p.syntax.value(s, start, depth)
	})
}
