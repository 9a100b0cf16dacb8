package expression

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"wasmflow/host/limits"
)

// parse also returns the steps of paths that had to be respelt for the parser, as written, by their first character.
func parse(source string) (_ ast.Node, respelt map[int]string, _ error) {
	if strings.TrimSpace(source) == "" {
		return nil, nil, errorAt(source, 0, "the expression is empty: write one such as price > 10")
	}
	text := []rune(source)
	respelt = respell(text)
	config := conf.CreateNew()
	config.MaxNodes = limits.ExpressionTerms
	tree, err := parser.ParseWithConfig(string(text), config)
	if problem := (*file.Error)(nil); errors.As(err, &problem) {
		rest := string([]rune(source)[min(problem.From, len(text)):])
		return nil, nil, errorAt(source, problem.From, reword(problem.Message, rest))
	}
	return tree.Node, respelt, err
}

// respell makes identifiers of the steps that expr's grammar lacks, as in items.0 and $header.Trace-Id. It moves no
// character, so places in errors stay right.
func respell(text []rune) map[int]string {
	respelt := map[int]string{}
	tokens := lexer.New()
	tokens.Reset(file.NewSource(string(text)))
	var previous lexer.Token
	for {
		token, err := tokens.Next()
		if err != nil {
			return respelt // Either the end, or something that the parser will report.
		}
		isIndex := token.Is(lexer.Number) && token.Value[0] == '.' && endsOperand(previous)
		isHeader := token.Is(lexer.Operator, ".") && previous.Is(lexer.Identifier, "$header")
		if start := token.From + 1; (isIndex || isHeader) && previous.To == token.From {
			end := start
			for end < len(text) && (unicode.IsLetter(text[end]) || unicode.IsDigit(text[end]) || text[end] == '_' || isHeader && text[end] == '-') {
				end++
			}
			if end > start && respelt[start] == "" {
				respelt[start] = string(text[start:end])
				copy(text[start:], slices.Repeat([]rune{'_'}, end-start))
			}
		}
		previous = token
	}
}

func endsOperand(token lexer.Token) bool {
	return token.Is(lexer.Identifier) || token.Is(lexer.Number) && token.Value[0] == '.' ||
		token.Is(lexer.Bracket, ")", "]") || token.Is(lexer.Operator, "#")
}

// habits maps what people write from other languages to advice.
var habits = map[string]string{
	"=": "compare with ==", "&": "write && or and", "AND": "write and", "OR": "write or", "IN": "write in",
	"NOT": "write not", "IS": "compare with == nil or != nil", "LIKE": "use contains, startsWith or matches",
	"BETWEEN": "write 1 <= x <= 5",
}

// reword turns the parser's message into one that says what to write. rest is the source from its place on.
func reword(message, rest string) string {
	token, unexpected := strings.CutPrefix(message, "unexpected token ")
	switch {
	case !unexpected:
		return strings.Join(strings.Fields(message), " ")
	case token == "EOF":
		return "the expression ends too soon: complete it, and close its brackets"
	}
	if _, quoted, ok := strings.Cut(token, "("); ok {
		token = strings.TrimSuffix(quoted, ")")
	}
	advice := habits[strings.ToUpper(strings.Trim(token, `"`))]
	switch {
	case advice != "":
	case rest != "" && unicode.IsLetter([]rune(rest)[0]):
		advice = `put text in quotes, and write a field with spaces as $env["Order ID"]`
	default:
		advice = "an operator, an operand or a bracket is missing or one too many"
	}
	return "unexpected " + token + ": " + advice
}
