// Package terminal writes for people to read.
package terminal

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Safe makes users' text harmless to a terminal, by spelling out each character that does not print.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// Duration spells milliseconds as a pipeline file does, as in 1m30s.
func Duration(ms int64) string {
	text := ""
	if ms < 0 {
		text, ms = "-", -ms
	}
	for _, unit := range []struct {
		name string
		ms   int64
	}{{"d", 86_400_000}, {"h", 3_600_000}, {"m", 60_000}, {"s", 1000}, {"ms", 1}} {
		if ms >= unit.ms {
			text, ms = text+strconv.FormatInt(ms/unit.ms, 10)+unit.name, ms%unit.ms
		}
	}
	if text == "" {
		return "0"
	}
	return text
}

// Count is a number with its noun, as in "1,024 records".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}
