package engine

import "wasmflow/host/source"

// Bookmark is a place between two records of a log. It names a line or a message, and does not count the records before
// that, since after a swap or an edit the format may make more or fewer of them.
type Bookmark struct {
	Cursor source.Cursor `json:"cursor"`
	// Position, unless it is zero, is that of the first record after the place, and not before the cursor's.
	Position int64 `json:"position,omitempty"`
	// Skip is the number of records from there on that still come before the place.
	Skip int `json:"skip,omitempty"`
}

// pass counts the records of a parcel that come before the place. It also returns where the log stands once the parcel
// has been used up.
func (b Bookmark) pass(p *parcel) (before int, after Bookmark) {
	end := Bookmark{Cursor: p.chunk.End}
	if p.chunk.Start.Offset < b.Cursor.Offset { // The file has been rotated, and its lines are numbered anew.
		return 0, end
	}
	for _, r := range p.batch.Records {
		if r.Position >= b.Position {
			if b.Skip == 0 || b.isPassedAt(r.Position) {
				return before, end
			}
			b.Skip--
		}
		before++
	}
	if b.Cursor = end.Cursor; b.isPassedAt(b.Cursor.Position) {
		return before, end
	}
	return before, b
}

func (b Bookmark) isPassedAt(position int64) bool { return b.Position > 0 && position > b.Position }

// bookmark is the place after the last record that was taken.
func (f *feed) bookmark() Bookmark {
	p := f.head
	if p == nil || p.next == 0 {
		return f.place
	}
	if p.next == len(p.batch.Records) {
		_, after := f.place.pass(p)
		return after
	}
	place := Bookmark{Cursor: p.chunk.Start, Position: p.batch.Records[p.next].Position}
	for place.Skip < p.next && p.batch.Records[p.next-1-place.Skip].Position == place.Position {
		place.Skip++
	}
	if f.Kind == Stream { // Retention may remove the messages before this one, so the place must not depend on them.
		place.Cursor.Position = place.Position
	}
	return place
}
