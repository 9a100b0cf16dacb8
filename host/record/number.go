package record

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// IsNumber reports whether the value is an Int, a Float or a BigInt.
func (v Value) IsNumber() bool { return v.Kind() >= Int && v.Kind() <= BigInt }

// longestInteger is the number of digits past which even a float cannot hold one.
const longestInteger = 300

// Number returns a number as it is, and the number that a string spells in decimal.
func (v Value) Number() (Value, bool) {
	if v.Kind() != String {
		return v, v.IsNumber()
	}
	text := strings.TrimSpace(v.Text())
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return v, false
	}
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return IntValue(n), true
		} else if errors.Is(err, strconv.ErrRange) && len(text) <= longestInteger {
			if n, ok := new(big.Int).SetString(text, 10); ok {
				return TextValue(BigInt, n.String()), true
			}
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	return FloatValue(f), err == nil
}

// Compare orders any two values: null, booleans, numbers by value, text, arrays, objects.
func Compare(a, b Value) int {
	switch {
	case a.IsInt() && b.IsInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.IsNumber() && b.IsNumber():
		return compareNumbers(a, b)
	case a.Kind() != b.Kind():
		return cmp.Compare(a.Kind(), b.Kind())
	case a.HasText():
		return strings.Compare(a.Text(), b.Text())
	}
	return cmp.Compare(a.bits, b.bits)
}

func compareNumbers(a, b Value) int {
	x, y := a.Float(), b.Float()
	if x != y || math.Abs(x) < 1<<53 || math.IsInf(x, 0) {
		return cmp.Compare(x, y)
	}
	return exactly(a).Cmp(exactly(b)) // Rounding may have made them equal.
}

func exactly(number Value) *big.Int {
	switch number.Kind() {
	case Int:
		return big.NewInt(number.Int())
	case BigInt:
		n, _ := new(big.Int).SetString(number.Text(), 10)
		return n
	default:
		n, _ := big.NewFloat(number.Float()).Int(nil)
		return n
	}
}
