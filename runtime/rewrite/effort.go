package rewrite

// maxEffort bounds the estimated time to compile a module, in nanoseconds.
const maxEffort = 6e9

// shape counts what makes a function slow to compile. wazero takes time and memory that grow with the square of these,
// and cannot be interrupted: 56 kB of nested loops would keep it for 12 s.
type shape struct {
	variables int
	branches  int
	cases     int // blocks, and the entries of br_table
	accesses  int // of memory, tables and other functions
}

func (s *shape) count(op byte) {
	switch {
	case op == opIf, op == opLoop, op == opBr, op == opBrIf:
		s.branches++
	case op == opBlock:
		s.cases++
	case op == opCall, op == opCallIndirect, op >= opTableGet && op <= opMemoryGrow, op >= opBulk:
		s.accesses++
	}
}

// effort is fitted to the slowest functions that could be devised. Real code compiles several times faster.
func (s shape) effort() int64 {
	variables, branches, cases, accesses := int64(s.variables), int64(s.branches), int64(s.cases), int64(s.accesses)
	return 12*branches*branches + cases*cases + 3*accesses*accesses + variables*(100*branches+10*cases+10*accesses+20*variables)
}
