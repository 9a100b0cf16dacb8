// This format plugin turns a Reading of ../reading.proto into a record. With the config's base64 it takes one from each
// line of a file, since the bytes of a message may hold line breaks.
package main

import (
	"encoding/base64"
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	sdk "wasmflow/sdk/go"
)

func init() { sdk.Register(protobuf) }

func main() {}

func protobuf(c *sdk.Config) sdk.Format {
	inBase64 := c.Bool("base64", false)
	return func(message []byte, out *sdk.Output) (err error) {
		if inBase64 {
			if message, err = base64.StdEncoding.AppendDecode(nil, message); err != nil {
				return errors.New("not base64")
			}
		}
		r, err := decode(message)
		if err != nil {
			return errors.New("not a Reading: it is cut short or malformed")
		}
		out.Emit()
		out.Text("sensor", r.sensor)
		out.Int("time_ms", r.timeMs)
		out.Float("celsius", r.celsius)
		return nil
	}
}

// reading starts as zero, since proto3 leaves out a field that is.
type reading struct {
	sensor  string
	timeMs  int64
	celsius float64
}

func decode(message []byte) (r reading, err error) {
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return r, protowire.ParseError(length)
		}
		_, _, tag := protowire.ConsumeTag(message)
		// Any other field is passed over, so that senders may add some.
		switch value := message[tag:length]; {
		case number == 1 && kind == protowire.BytesType:
			r.sensor, _ = protowire.ConsumeString(value)
		case number == 2 && kind == protowire.VarintType:
			bits, _ := protowire.ConsumeVarint(value)
			r.timeMs = int64(bits)
		case number == 3 && kind == protowire.Fixed64Type:
			bits, _ := protowire.ConsumeFixed64(value)
			r.celsius = math.Float64frombits(bits)
		}
		message = message[length:]
	}
	return r, nil
}
