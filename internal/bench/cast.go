package bench

import (
	"crypto/rand"
	"fmt"
	"strings"
)

// cast makes the clients of the workload. IDs and topics carry a random word, so
// that runs never meet; the IDs stay within the 23 letters and digits that every
// broker must accept. A topic is prefix/word/group/number, where the group is
// the pair's index, or 0 if all publishers reach all subscribers.
func (t *traffic) cast() {
	c := t.config
	word := strings.ToLower(rand.Text()[:8])
	paired := c.Shape == Pairs || c.Shape == Idle
	group := func(index int) string {
		if !paired {
			index = 0
		}
		return fmt.Sprintf("%s/%s/%d/", c.TopicPrefix, word, index)
	}
	topics := c.topicsPerGroup()
	lastLevel := "0"
	if c.Shape == FanIn || topics > 1 {
		lastLevel = "+"
	}

	for i := range c.Subscribers {
		s := &subscriber{traffic: t}
		s.client = client{id: fmt.Sprintf("%s%ss%d", c.IDPrefix, word, i), persistent: c.Persistent, filter: group(i) + lastLevel, role: s}
		if c.Shape == Pairs {
			s.firstPublisher, s.flows = i, make([]flow, 1)
		} else {
			s.flows = make([]flow, c.Publishers)
		}
		t.fleet.add(&s.client)
	}
	for i := range c.Stalled {
		t.fleet.add(&client{id: fmt.Sprintf("%s%sx%d", c.IDPrefix, word, i), persistent: c.Persistent, filter: group(i) + lastLevel, stalls: true})
	}
	for i := range c.Publishers {
		p := &publisher{traffic: t, index: i, window: newWindow(c.Window), topics: newTopicCycle(group(i), topics, i, c.Publishers)}
		if paired {
			p.topics = newTopicCycle(group(i), topics, 0, 1)
		}
		p.client = client{id: fmt.Sprintf("%s%sp%d", c.IDPrefix, word, i), persistent: c.Persistent && paired, role: p}
		t.publishers = append(t.publishers, p)
		t.fleet.add(&p.client)
	}
}

func (c *Config) topicsPerGroup() int {
	switch {
	case c.Topics > 0:
		return c.Topics
	case c.Shape == FanIn:
		return c.Publishers
	default:
		return 1
	}
}
