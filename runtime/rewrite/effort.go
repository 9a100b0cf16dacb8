package rewrite

// maxEffort bounds the estimated time to compile a module, in nanoseconds.
const maxEffort = 6e9

// shape counts what makes a function slow to compile. wazero takes time and memory that grow with products of these,
// and cannot be interrupted: 56 kB of nested loops would keep it for 12 s.
type shape struct {
	variables int64
	branches  int64
	cases     int64 // blocks, and the entries of br_table
	accesses  int64 // of memory, tables and other functions
	height    int64 // of the operand stack, or more
	carried   int64 // operands that wait on the stack, summed over branches and blocks
}

// count notes an instruction. results is the most that a function of this module returns.
func (s *shape) count(op byte, results int64) {
	switch {
	case op == opIf, op == opLoop, op == opBr, op == opBrIf:
		s.branch()
	case op == opBlock:
		s.cases += 2
		s.carried += s.height
	case op == opCall, op == opCallIndirect, op >= opTableGet && op <= opMemoryGrow, op >= opBulk:
		s.accesses++
	}
	switch {
	case op == opCall, op == opCallIndirect:
		s.height += results
	case op == opLocalGet, op == opGlobalGet, op == opMemorySize, op >= opI32Const && op <= opF64Const, op >= opRefNull:
		s.height++
	case op >= opFirstStore && op <= opLastAccess:
		s.height = max(s.height-2, 0)
	case op == opIf, op == opBrIf, op == opDrop, op == opLocalSet, op == opGlobalSet, isIntegerBinary(op):
		s.height = max(s.height-1, 0)
	}
}

func (s *shape) branch() {
	s.branches++
	s.carried += s.height
}

// effort is fitted to the slowest functions that could be devised. 18 MB from Go's compiler come to about half the limit.
func (s *shape) effort() int64 {
	return 12*s.branches*s.branches + s.cases*s.cases + 3*s.accesses*s.accesses + 150*s.carried +
		s.variables*(100*s.branches+10*s.cases+10*s.accesses+20*s.variables)
}
