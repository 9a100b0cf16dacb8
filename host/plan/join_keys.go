package plan

import (
	"fmt"

	"wasmflow/host/flow"
	"wasmflow/host/record"
)

// KeyKinds is the set of the kinds of value that a FIELD of a join's key has been seen to have.
type KeyKinds int64

const (
	textKeys KeyKinds = 1 << iota
	numberKeys
	otherKeys
)

// KeyPair is a FIELD of a join's left key and its partner on the right. Text never equals a number, which is easy to
// miss when one side is JSON and the other CSV.
type KeyPair struct {
	Seen   [2]KeyKinds
	step   string
	inputs [2]string
	fields [2]record.Field
}

func (c *compiler) pairKeys(s *Step) {
	j := s.Join
	for i := range min(len(j.Key.Left), len(j.Key.Right)) {
		c.KeyPairs = append(c.KeyPairs, &KeyPair{step: s.Name, inputs: [2]string(s.Inputs()),
			fields: [2]record.Field{s.in.Field(j.Key.Left[i]), c.shapes[j.With].Field(j.Key.Right[i])}})
	}
}

// SurveyKeys takes in what a round has brought to the joins. It looks at no record once both sides have had the same kind.
func (p *Plan) SurveyKeys(nodes map[string]*flow.Node) {
	for _, pair := range p.KeyPairs {
		for side, input := range pair.inputs {
			items, seen := nodes[input].Output[flow.Results].Items, &pair.Seen
			for i := 0; i < len(items) && seen[0]&seen[1] == 0; i++ {
				seen[side] |= kindOf(pair.fields[side].Of(items[i].Record))
			}
		}
	}
}

func kindOf(v record.Value) KeyKinds {
	switch {
	case v.IsNull():
		return 0
	case v.IsNumber():
		return numberKeys
	case v.Kind() == record.String:
		return textKeys
	}
	return otherKeys
}

// MismatchedKeys has a sentence for each FIELD of a join's key that has been only text on one side, and only numbers on
// the other.
func (p *Plan) MismatchedKeys() (sentences []string) {
	for _, pair := range p.KeyPairs {
		for text := range pair.Seen {
			if numbers := 1 - text; pair.Seen[text] == textKeys && pair.Seen[numbers] == numberKeys {
				sentences = append(sentences, fmt.Sprintf(
					"Step `%s` has text in `%s` of `%s` and numbers in `%s` of `%s`, which never match; convert one side first, with `set` and `int()` or `string()`.",
					pair.step, pair.fields[text].Name, pair.inputs[text], pair.fields[numbers].Name, pair.inputs[numbers]))
			}
		}
	}
	return sentences
}
