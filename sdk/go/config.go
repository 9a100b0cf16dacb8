package sdk

import (
	"errors"
	"strconv"
	"strings"

	"wasmflow/abi"
)

// Config is a plugin's config in the pipeline file. It is valid only during setup.
//
// A setting is required unless the method that reads it is given a fallback. One that is missing or of the wrong kind
// reads as zero, and the config is then refused. So is one with a setting that setup never read.
// A name with dots reaches into lists and mappings, such as limits.max or tags.0.
type Config struct {
	settings []setting
	declared *Output
	fields   []string
	err      error
	closed   bool
	exchange batches
}

type setting struct {
	name  string
	value Value
	text  string // What the value points to.
}

// newSetting copies the text, which a setup that runs again after a panic still needs.
func newSetting(name string, value Value) setting {
	text := string(value.Bytes())
	return setting{name, value.withText(text), text}
}

// WholeRecord is the FIELD whose value is the record itself, as an Object.
const WholeRecord = abi.TextField

// Field asks the host for a FIELD of each record: a name, a path with dots, one such as $subject, or WholeRecord.
func (c *Config) Field(name string) Field {
	c.declare(abi.Field, name, 0)
	c.fields = append(c.fields, name)
	not := func(what string) error { return errors.New("the field " + name + " is missing, or is not " + what) }
	return Field{offsetOf(len(c.fields) - 1), &fieldErrors{not("an integer"), not("a number"), not("text")}}
}

// Get returns a setting of any kind, which may be Absent.
func (c *Config) Get(name string) Value {
	top, _, _ := strings.Cut(name, ".")
	c.declare(abi.Setting, top, 0)
	return c.find(name)
}

func (c *Config) find(name string) Value {
	for _, s := range c.settings {
		if s.name == name {
			return s.value
		}
	}
	return Value{}
}

// Text reads a setting that is text.
func (c *Config) Text(name string, fallback ...string) string {
	return read(c, name, "text", Value.Text, fallback)
}

// Int reads a setting that is an integer.
func (c *Config) Int(name string, fallback ...int64) int64 {
	return read(c, name, "an integer", Value.Int, fallback)
}

// Float reads a setting that is a number.
func (c *Config) Float(name string, fallback ...float64) float64 {
	return read(c, name, "a number", Value.Float, fallback)
}

// Bool reads a setting that is true or false.
func (c *Config) Bool(name string, fallback ...bool) bool {
	return read(c, name, "true or false", Value.Bool, fallback)
}

// Texts reads a setting that is a list of text. It is empty if it is missing.
func (c *Config) Texts(name string) (list []string) {
	value := c.Get(name)
	c.Require(value.IsNull() || value.Kind() == Array, name+" must be a list")
	for i, s := range c.settings {
		if s.name != name {
			continue
		}
		for _, element := range c.settings[i+1:] {
			if element.name != name+"."+strconv.Itoa(len(list)) {
				break
			}
			text, ok := element.value.Text()
			c.Require(ok, element.name+" must be text")
			list = append(list, text)
		}
	}
	return list
}

// Require refuses the config with that message, unless ok.
func (c *Config) Require(ok bool, message string) {
	if !ok && c.err == nil {
		c.err = errors.New(message)
	}
}

func read[T any](c *Config, name, what string, convert func(Value) (T, bool), fallback []T) T {
	value := c.Get(name)
	if value.IsNull() && len(fallback) > 0 {
		return fallback[0]
	}
	converted, ok := convert(value)
	c.Require(!value.IsNull(), "it needs the setting "+name+", which is "+what)
	c.Require(ok, name+" must be "+what)
	return converted
}

func (c *Config) declare(tag abi.Tag, name string, number int64) {
	if c.closed {
		panic("sdk: the Config was used after setup")
	}
	c.declared.add(tag, name, abi.Int, uint64(number), "")
}

// next is the batches of the role that is being set up. Its first call ends the setup.
func (c *Config) next(last error) (batch, bool) {
	if c.exchange == nil {
		return batch{}, false
	}
	if !c.closed {
		c.closed, last = true, c.err
	}
	return c.exchange(last)
}
