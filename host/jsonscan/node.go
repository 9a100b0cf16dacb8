package jsonscan

// node is a place in a record that a FIELD names or passes through.
type node struct {
	name string
	// index is the name as an array index, or negative.
	index int
	// slot takes the value found here. It is negative if only what lies below is wanted.
	slot     int
	children []*node
	// sieve has a bit for each child, so that most other names are turned away without a comparison.
	sieve [4]uint64
	// below lists the slots of all descendants.
	below []int
	// shape is how the last object found here led up to each of its values.
	shape []lead
}

// reach returns the child of that name, and adds it if it is new.
func (n *node) reach(name string) *node {
	child := n.find(name)
	if child == nil {
		child = &node{name: name, index: indexOf(name), slot: -1}
		n.children = append(n.children, child)
		n.sieve[hash(name)>>6] |= 1 << (hash(name) & 63)
	}
	return child
}

func (n *node) find(name string) *node {
	if h := hash(name); n.sieve[h>>6]>>(h&63)&1 == 0 {
		return nil
	}
	for _, child := range n.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

func hash(name string) uint8 { return uint8(len(name))*29 + at(name, 0)*7 + at(name, len(name)-1) }

// Past these bounds members are read the slow way, so that an odd record cannot make a shape large.
const (
	shapeMembers = 512
	leadBytes    = 128
)

// lead is the text between two values of an object, such as `,"price":`. Records mostly repeat the one before, and
// text that equals a lead is known to be valid and to name the same member.
type lead struct {
	// head is the first 16 bytes, less those that mask clears because they lie past the length. tail is the rest.
	head, mask [2]uint64
	length     int
	// member is nil if no FIELD wants it.
	member *node
	tail   []byte
}

// learn remembers s[start:end] as the lead of the object's member at that position.
func (n *node) learn(position int, s string, start, end int, member *node) {
	length := end - start
	if position > len(n.shape) || position >= shapeMembers || length > leadBytes {
		return
	}
	if position == len(n.shape) {
		n.shape = append(n.shape, lead{})
	}
	l := &n.shape[position]
	l.length, l.member = length, member
	l.mask[0], l.mask[1] = 1<<uint(8*length)-1, 1<<uint(8*max(length-8, 0))-1
	l.head[0], l.head[1] = word(s, start)&l.mask[0], word(s, start+8)&l.mask[1]
	if length > 16 {
		l.tail = append(l.tail[:0], s[start+16:end]...)
	}
}
