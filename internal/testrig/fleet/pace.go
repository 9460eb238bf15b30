package fleet

import (
	"maps"
	"sync"
)

// maxLead is how many messages a publisher may be ahead of a reader. It keeps
// backlogs below the broker's limits and the drain short, on any machine.
const maxLead = 1500

// pace holds publishers to the speed of the slowest reader: a client or a
// group, which must match some of what every publisher sends.
type pace struct {
	mu sync.Mutex
	// sent has each publisher's last number, and read the highest for each reader.
	sent map[string]int
	read map[string]map[string]int
}

func newPace(roles []role) *pace {
	p := &pace{sent: map[string]int{}, read: map[string]map[string]int{}}
	for _, r := range roles {
		if r.window > 0 {
			p.sent[r.name] = 0
		}
	}
	return p
}

// join adds a reader, which is owed nothing that has been sent so far.
func (p *pace) join(reader string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.read[reader] == nil {
		p.read[reader] = map[string]int{}
		for publisher, number := range p.sent {
			p.read[reader][publisher] = number
		}
	}
}

// leave ends the wait for a reader.
func (p *pace) leave(reader string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.read, reader)
}

// position returns each publisher's last number.
func (p *pace) position() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.sent)
}

// passed counts the publishers of which a reader has had a message after a position.
func (p *pace) passed(reader string, position map[string]int) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for publisher, number := range position {
		if p.read[reader][publisher] > number {
			count++
		}
	}
	return count
}

func (p *pace) saw(reader string, id ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if read := p.read[reader]; read != nil {
		read[id.Sender] = max(read[id.Sender], id.Number)
	}
}

// next returns a publisher's next ID, unless it must wait.
func (p *pace) next(publisher string) (ID, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.awaited(publisher) != "" {
		return ID{}, false
	}
	p.sent[publisher]++
	return ID{publisher, p.sent[publisher]}, true
}

func (p *pace) awaited(publisher string) (reader string) {
	for reader, read := range p.read {
		if p.sent[publisher]-read[publisher] >= maxLead {
			return reader
		}
	}
	return ""
}

// laggards returns a reader for each publisher that waits for one.
func (p *pace) laggards() map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := map[string]string{}
	for publisher := range p.sent {
		if reader := p.awaited(publisher); reader != "" {
			found[publisher] = reader
		}
	}
	return found
}
