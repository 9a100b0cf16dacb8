package aggregate

import (
	"math"
	"math/big"
	"math/bits"
	"strings"

	"wasmflow/host/record"
)

// exactDigits is the length of the longest integers that are kept exact. They need 123 bits.
const exactDigits = 37

// toNumber gives an Int, a finite Float, or a BigInt of at most exactDigits.
func toNumber(v record.Value) (record.Value, bool) {
	v, ok := v.Number()
	if v.Kind() == record.BigInt && len(strings.TrimPrefix(v.Text(), "-")) > exactDigits {
		v = record.FloatValue(v.Float())
	}
	return v, ok && (v.Kind() != record.Float || finite(v.Float()))
}

// int128 is in two's complement.
type int128 struct{ high, low uint64 }

// widen takes an Int or a BigInt from toNumber.
func widen(v record.Value) (n int128) {
	if v.IsInt() {
		return int128{uint64(v.Int() >> 63), uint64(v.Int())}
	}
	digits, negative := strings.CutPrefix(v.Text(), "-")
	for _, digit := range []byte(digits) {
		carry, low := bits.Mul64(n.low, 10)
		n, _ = int128{n.high*10 + carry, low}.plus(int128{low: uint64(digit - '0')})
	}
	if negative {
		n, _ = int128{^n.high, ^n.low}.plus(int128{low: 1})
	}
	return n
}

func (a int128) plus(b int128) (sum int128, ok bool) {
	low, carry := bits.Add64(a.low, b.low, 0)
	high := a.high + b.high + carry
	return int128{high, low}, int64((a.high^high)&(b.high^high)) >= 0
}

func (a int128) value() record.Value {
	if a.high == uint64(int64(a.low)>>63) {
		return record.IntValue(int64(a.low))
	}
	n := big.NewInt(int64(a.high))
	return record.TextValue(record.BigInt, n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.low)).String())
}

// compensated converts 32 bits at a time, since each such piece is exact as a float.
func (a int128) compensated() compensated {
	if n := int64(a.low); a.high == uint64(n>>63) && -1<<53 < n && n < 1<<53 {
		return compensated{sum: float64(n)}
	}
	c := compensated{sum: float64(int64(a.high)>>32) * 0x1p96}
	return c.plus(float64(uint32(a.high)) * 0x1p64).plus(float64(uint32(a.low>>32)) * 0x1p32).plus(float64(uint32(a.low)))
}

// compensated is a float together with what rounding has taken from it.
type compensated struct{ sum, lost float64 }

// precisely takes a value from toNumber.
func precisely(v record.Value) compensated {
	if f := v.Float(); math.Abs(f) < 1<<53 || v.Kind() == record.Float {
		return compensated{sum: f}
	}
	return widen(v).compensated()
}

// plus is Knuth's TwoSum, which finds the rounding error whichever operand is larger.
func (c compensated) plus(x float64) compensated {
	sum := c.sum + x
	taken := sum - c.sum
	return compensated{sum, c.lost + ((c.sum - (sum - taken)) + (x - taken))}
}

func (c compensated) value() float64 { return c.sum + c.lost }
