package stream

// Rewind goes back to a Seq of a Stream, to take its delivered entries again. The
// Store still hears only of the furthest Place, so the reader has to save this
// one itself, and to hold what it takes again if that is to stay in flight.
func (c *Cursor) Rewind(to uint64) {
	c.reached = max(c.reached, c.Place())
	c.ahead = ahead{limit: max(1, min(to, c.reached))}
	// A read passes over what is saved as in flight, which may have landed since.
	c.rewound = c.Secure()
}

// Repeating reports whether the next entry has been taken before.
func (c *Cursor) Repeating() bool { return c.Place() < c.reached }

// Loaded reports whether it knows its Place.
func (c *Cursor) Loaded() bool { return c.loaded }
