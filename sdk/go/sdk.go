// Package sdk is for writing wasmflow plugins in Go.
//
// A plugin is a main package with an empty main. Its init registers a setup function for each role that it has:
//
//	func init() { sdk.Register(eventTime) }
//
//	func eventTime(c *sdk.Config) sdk.Time {
//		field := c.Field(c.Text("field"))
//		return func(r *sdk.Record) (int64, error) { return r.Int(field) }
//	}
//
// Returning an error, or panicking, rejects that one record and undoes all that it did. A function may be run more than
// once for a record, and in any instance, so what it gives must depend only on its config, its arguments and its state.
//
// A call costs some 10 ns in WebAssembly, which is more than many of these functions do. ServeTime, ServeWatermark and
// ServeWindow avoid it: they run the role from inside setup, where the compiler can inline its function literals.
//
// Package sdktest runs these functions in a plain go test.
package sdk

import "wasmflow/abi"

// NoTime is a clock or a watermark that is not known, and a generator's way of giving no answer.
// Other times are in milliseconds from 1970.
const NoTime = abi.NoTime

// Function is a Time, Watermark, Window, WholeWindow, Map, Process or Format.
type Function interface {
	role() abi.Role
	// serve declares what the function needs, and runs batches for as long as there are any.
	serve(c *Config)
}

// roles has the setup of each one that was registered, up to and including its serving.
var roles [abi.Roles]func(*Config)

// Register gives the plugin a role. Call it from init, once for each role.
func Register[F Function](setup func(*Config) F) {
	var zero F
	if roles[zero.role()] != nil {
		panic("sdk: the " + zero.role().String() + " role is registered twice")
	}
	roles[zero.role()] = func(c *Config) { setup(c).serve(c) }
}
