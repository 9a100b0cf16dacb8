package abi

// These types are laid out as they are in the guest's memory: little-endian, with no padding.

// Span is Count things that lie one after another.
type Span struct{ Address, Count uint32 }

// Request is the head of each call. The host writes it, and the guest answers in its last three fields.
type Request struct {
	Role Role
	// Stride is the distance from one of the Items to the next.
	Stride uint32
	Items  Span
	// Keys has a Text Value for each FIELD of a process step's key.
	Keys Span
	_    uint32
	// At is the index of the event that the guest is working on.
	At uint32
	// Output is Entries.
	Output Span
	// Error is the text of the reason for returning Failed.
	Error Span
}

// Event is one thing for the guest to do. Its Values follow it.
type Event struct {
	Op Op
	// State is the address of a state of fixed size, or else of a Span of its bytes.
	State uint32
	// Time and Clock are the start and the end of the window for a Result.
	Time, Clock int64
	// Argument depends on the role and the op. Time and watermark plugins answer in it.
	Argument int64
}

// Value is a field of a record, a setting, or a member of an object.
type Value struct {
	Kind Kind
	// Length is that of the text.
	Length uint32
	// Bits is a Bool, an Int or a Float, or the address of the text.
	Bits uint64
}

// Entry is one thing that a side says to the other.
type Entry struct {
	Tag Tag
	// Event is the index of the event that it belongs to.
	Event uint32
	Name  Span
	Value Value
}

// The sizes of the layouts in bytes, and the alignment of all that holds a 64-bit number.
const (
	SpanSize    = 8
	RequestSize = 48
	EventSize   = 32
	ValueSize   = 16
	EntrySize   = 32
	Alignment   = 8
)
