package stream

// A round is messages that are sent together. It is made of chains. The head of a chain expects a last sequence that
// the sink has accounted for, and each other message expects to come straight after the one before it, so a message
// that is lost, overtaken or refused takes the rest of its chain with it. There are three shapes:
//
//   - One chain of all that is pending. It is the quickest, but any message of another publisher breaks it.
//   - A wave: one chain for each subject, with each key in one chain only. A break costs little, and where chains
//     cannot be used, each is just its head.
//   - A guarded chain, for when an earlier attempt may yet arrive. The first message of each subject also expects that
//     subject's last sequence, which shuts out late heads. Keeping to the order of writing shuts out late followers:
//     when the message that one of them follows is the last in the stream, it cannot have been stored itself.

const (
	roundMessages = 4096
	roundBytes    = 4 << 20
	// shortChain is as far as chains are cut back when others break them.
	shortChain = 8
	// A refused message is still seen by those who subscribe to the subject itself. So the sink waits for a number of
	// undisturbed rounds, which doubles each time, before it counts on having the stream to itself again.
	firstPatience, longestPatience = 8, 1024
)

// slot is a pending entry's part in a round.
type slot struct {
	index            int
	follows, guarded bool
}

type planner struct {
	round []slot
	// reach bounds a chain. It grows with success.
	reach int
	// crowded counts the undisturbed rounds that must pass before the stream's last sequence is expected again.
	crowded, patience int
	// fruitless counts the rounds since one stored anything.
	fruitless int

	chains           [][]slot
	ofSubject, ofKey map[uint64]int
	publications     []Publication
	acks             []Ack
}

func newPlanner() planner {
	return planner{reach: roundMessages, patience: firstPatience, ofSubject: map[uint64]int{}, ofKey: map[uint64]int{}}
}

func (p *planner) meetOthers() {
	if p.crowded == 0 {
		p.patience = min(2*p.patience, longestPatience)
	}
	p.crowded = p.patience
}

// plan chooses the next round. alone says that its head is to expect the last sequence of the whole stream.
func (s *streamSink) plan() (alone bool) {
	ready := s.ready()
	reach := min(s.reach, s.state.MaxChain, len(ready))
	alone = s.crowded == 0 && s.seen == s.end
	switch {
	case alone && len(ready) == 1:
		s.round = append(s.round[:0], slot{})
	case s.uncertain() && s.state.MaxChain > 1:
		s.guardedChain(ready[:reach])
	case alone && s.state.MaxChain > 1:
		s.chain(reach, false)
	default:
		if s.wave(ready, reach); len(s.round) < reach {
			s.chain(reach, true)
		}
		return false
	}
	return alone
}

// ready returns the pending entries that one round may draw on.
func (s *streamSink) ready() []entry {
	bytes := 0
	for i := range s.pending {
		if i == roundMessages || bytes > roundBytes || s.held(&s.pending[i]) {
			return s.pending[:i]
		}
		bytes += len(s.pending[i].Data)
	}
	return s.pending
}

func (p *planner) chain(length int, guardHead bool) {
	p.round = append(p.round[:0], slot{guarded: guardHead})
	for i := 1; i < length; i++ {
		p.round = append(p.round, slot{index: i, follows: true})
	}
}

// guardedChain ends where a subject comes back, since its last sequence is then not known.
func (p *planner) guardedChain(ready []entry) {
	p.round = p.round[:0]
	clear(p.ofSubject)
	for i := range ready {
		last, known := p.ofSubject[ready[i].subjectHash]
		if known && last != i-1 {
			return
		}
		p.ofSubject[ready[i].subjectHash] = i
		p.round = append(p.round, slot{index: i, follows: i > 0, guarded: !known})
	}
}

func (p *planner) wave(ready []entry, reach int) {
	const closed = -1
	clear(p.ofSubject)
	clear(p.ofKey)
	count := 0
	for i := range ready {
		e := &ready[i]
		chain, begun := p.ofSubject[e.subjectHash]
		if !begun {
			chain = count
		}
		if keyChain, known := p.ofKey[e.key]; chain == closed || known && keyChain != chain || begun && len(p.chains[chain]) == reach {
			p.ofSubject[e.subjectHash], p.ofKey[e.key] = closed, closed
			continue
		}
		if !begun {
			if count++; count > len(p.chains) {
				p.chains = append(p.chains, nil)
			}
			p.chains[chain] = p.chains[chain][:0]
		}
		p.ofSubject[e.subjectHash], p.ofKey[e.key] = chain, chain
		p.chains[chain] = append(p.chains[chain], slot{index: i, follows: begun, guarded: !begun})
	}
	p.round = p.round[:0]
	for _, chain := range p.chains[:count] {
		p.round = append(p.round, chain...)
	}
}
