package flow

import (
	"slices"
	"strings"

	"wasmflow/host/jsonscan"
)

// Close ends an array or an object each of whose items was followed by a comma.
func Close(text []byte, bracket byte) []byte {
	if last := len(text) - 1; text[last] == ',' {
		text = text[:last]
	}
	return append(text, bracket)
}

// Reopen appends an object without its closing brace and without the members of those names, ready for more members.
func Reopen(dst []byte, object string, without []string) []byte {
	mayHave := func(name string) bool { return strings.Contains(object, name) }
	if strings.IndexByte(object, '\\') < 0 && !slices.ContainsFunc(without, mayHave) {
		open := strings.TrimRight(object[:strings.LastIndexByte(object, '}')], " \t\r")
		if dst = append(dst, open...); open[len(open)-1] == '{' {
			return dst
		}
		return append(dst, ',')
	}
	dst = append(dst, '{')
	for member := range jsonscan.Members(object) {
		if !slices.Contains(without, member.Name) {
			dst = append(append(append(append(dst, member.Quoted...), ':'), member.Text...), ',')
		}
	}
	return dst
}
