package simulation

import (
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/fleet"
)

const chatTopic = "$chat"

// chatting holds QoS 0 to at most once and to its order. A clean subscriber has no
// gap in what was logged, and all are reached again after the faults.
func chatting(w *world) part {
	var (
		said   int
		silent bool
		// heard has the numbers that each reader got, and stretches the clean one's by connection.
		heard     = map[string][]int{}
		stretches = map[*visit][]int{}
	)
	listen := func(reader string, g *guest) {
		g.onMessage = func(m fleet.Message) {
			switch before := heard[reader]; {
			case slices.Contains(before, m.Number):
				w.t.Errorf("%s got %v twice at QoS 0, the second time as %s", reader, m.ID, g.id)
			case reader == g.id && len(before) > 0 && m.Number < before[len(before)-1]:
				w.t.Errorf("Ordered: %s got %v at QoS 0 after number %d", reader, m.ID, before[len(before)-1])
			}
			heard[reader], w.overheard = append(heard[reader], m.Number), append(w.overheard, m.ID)
			if g.clean {
				stretches[g.current()] = append(stretches[g.current()], m.Number)
			}
		}
		w.invite(g)
	}
	own, shared := codec.Subscription{Filter: chatTopic, QoS: 1}, codec.Subscription{Filter: "$share/chat/" + chatTopic, QoS: 1}
	readers := []string{"roamer", "drifter", "the group"}
	return part{
		play: func() {
			listen(readers[0], &guest{id: readers[0], wants: own, stay: lease})
			listen(readers[1], &guest{id: readers[1], wants: own, stay: 4 * lease, clean: true})
			listen(readers[2], &guest{id: "chat-steady", wants: shared})
			listen(readers[2], &guest{id: "chat-restless", wants: shared, stay: lease})
			w.invite(&guest{id: "chatter", clean: true, stay: 2 * lease, absence: 10 * time.Millisecond, compose: func() *codec.Publish {
				if said++; silent {
					return nil
				}
				return letter(chatTopic, fleet.ID{Sender: "chatter", Number: said}, 0)
			}})
			<-w.stormy.Done()
			var before int
			w.note(func() { before = said })
			for _, reader := range readers {
				w.expect(reader+" gets QoS 0 again", w.noted(func() bool {
					return slices.ContainsFunc(heard[reader], func(number int) bool { return number > before })
				}))
			}
			w.note(func() { silent = true })
		},
		judge: func() {
			w.note(func() {
				for _, got := range stretches {
					for _, logged := range w.overheard {
						if got[0] < logged.Number && logged.Number < got[len(got)-1] && !slices.Contains(got, logged.Number) {
							w.t.Errorf("Visible: a clean subscriber got the messages around %v, and others got that", logged)
						}
					}
				}
			})
		},
	}
}
