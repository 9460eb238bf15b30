package bench

import "strconv"

// topicCycle is one publisher's turn through the numbered topics of its group.
// With a step of the number of publishers, they cover all topics between them.
type topicCycle struct {
	name                []byte
	prefixSize          int
	number, step, count int
}

func newTopicCycle(prefix string, count, first, step int) topicCycle {
	c := topicCycle{name: []byte(prefix), prefixSize: len(prefix), number: first % count, step: step % count, count: count}
	c.name = strconv.AppendInt(c.name, int64(c.number), 10)
	return c
}

func (c *topicCycle) advance() {
	if c.step != 0 {
		c.number = (c.number + c.step) % c.count
		c.name = strconv.AppendInt(c.name[:c.prefixSize], int64(c.number), 10)
	}
}

func (c *topicCycle) longest() []byte {
	return strconv.AppendInt(c.name[:c.prefixSize:c.prefixSize], int64(c.count-1), 10)
}
