package pipeline

// Destination is a file or a subject.
type Destination struct {
	Place Place `json:"-"`
	// File may be Standard.
	File string    `json:"file,omitempty" form:"file" is:"choice" doc:"Write JSON Lines to this path; - is standard output."`
	NATS *NATSSink `json:"nats,omitempty" is:"choice" doc:"Publish to JetStream."`
}

// Sink takes results.
type Sink struct {
	// Name is by default made from the destination, so that reordering sinks keeps it. It is safe in a subject token
	// and a file name, and is never "late" or "rejected".
	Name        string   `json:"name" form:"name" doc:"Identifies the sink in checkpoints and status."`
	From        []string `json:"from" doc:"A source, a step, or a list of them. Default: the last step."`
	Destination `is:"inline"`
}

// Aside says what happens to late or rejected records.
type Aside struct {
	Discard     bool `json:"discard,omitempty" form:"discard" is:"short"`
	Destination `is:"inline"`
}

// NATSSink publishes one message for each record.
type NATSSink struct {
	Subject    Template `json:"subject" form:"template" is:"short,required" doc:"The subject. {FIELD} is filled from the record."`
	Stream     string   `json:"stream,omitempty" form:"stream" doc:"The stream. Default: the one that takes the subject, or a new one."`
	Watermarks bool     `json:"watermarks,omitempty" doc:"Also publish watermarks, for a pipeline that follows this one."`
}

// Template is a subject with FIELDs in it.
type Template struct {
	// Text is as written, such as stats.{uid}.
	Text  string `json:"text"`
	Parts []Part `json:"parts"`
	// Filter matches every subject that the template can give: each token with a FIELD in it is *.
	Filter string `json:"filter"`
}

// Part is either literal text, dots included, or a FIELD.
type Part struct {
	Literal string `json:"literal,omitempty"`
	Field   string `json:"field,omitempty"`
}
