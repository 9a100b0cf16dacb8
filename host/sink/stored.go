package sink

import "github.com/cespare/xxhash/v2"

// Print tells one message from another: by its cause, and by a hash of its bytes.
type Print struct{ Stamp, Content uint64 }

// PrintOf takes the print of a line without its newline.
func PrintOf(stamp uint64, line []byte) Print { return Print{stamp, xxhash.Sum64(line)} }

// Stored is the multiset of messages that earlier runs stored after the mark and that the replay has yet to claim.
// Each stands for one replayed message: its equal if there is one, and otherwise any other of its stamp.
// The zero Stored is empty.
type Stored struct {
	prints map[Print]int
	// stamps is less than the sum of prints once ClaimByStamp has been used.
	stamps map[uint64]int
}

// Add records a message that was found in the sink.
func (s *Stored) Add(p Print) {
	if s.prints == nil {
		s.prints, s.stamps = map[Print]int{}, map[uint64]int{}
	}
	s.prints[p]++
	s.stamps[p.Stamp]++
}

// Claim reports whether this very message is stored, and if so uses it up.
func (s *Stored) Claim(p Print) bool { return take(s.prints, p) && take(s.stamps, p.Stamp) }

// Doubts reports whether a message that Claim turned down may yet be stored with other bytes.
// That is settled when the rest of the replay has claimed all of its stamp, or has ended.
func (s *Stored) Doubts(p Print) bool { return s.stamps[p.Stamp] > 0 }

// ClaimByStamp uses up any message of p's stamp. It is for the end of the replay, when no equal can come for that one.
func (s *Stored) ClaimByStamp(p Print) bool { return take(s.stamps, p.Stamp) }

func take[K comparable](counts map[K]int, key K) bool {
	n := counts[key]
	if n > 1 {
		counts[key] = n - 1
	} else {
		delete(counts, key)
	}
	return n > 0
}
