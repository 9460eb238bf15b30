package fleet

import (
	"maps"
	"slices"
	"testing"

	"github.com/weirmq/weir/core/codec"
)

func message(number int, topic string, qos byte) Message {
	return Message{ID: ID{"pub", number}, Topic: topic, Sum: uint32(number), QoS: qos}
}

func retained(m Message) Message {
	m.Retain = true
	return m
}

func atQoS(qos byte, m Message) Message {
	m.QoS = qos
	return m
}

func will(number int) Message {
	return Message{ID: ID{"mortal", number}, Topic: "will/mortal", QoS: 2}
}

var (
	early      = message(1, "data/a", 1)
	first      = message(2, "data/a", 2)
	second     = message(3, "data/b", 1)
	oldState   = message(4, "state/a", 1)
	newState   = message(5, "state/a", 2)
	afterwards = message(6, "data/a", 2)
)

// faultless is a small run that keeps every Rule, and takes the liberties that
// they leave.
func faultless() *History {
	const group = "$share/g/data/#"
	return &History{
		Crashes: []Crash{{300, 310}},
		Connections: []Connection{
			{Client: "all", Dialed: 1, Accepted: 2, Ended: 305},
			{Client: "all", Dialed: 306, Accepted: 320, SessionPresent: true},
			{Client: "mortal", Will: new(will(1)), Dialed: 50, Accepted: 51, Disconnected: 52, Ended: 53},
			{Client: "mortal", Will: new(will(2)), Dialed: 54, Accepted: 55, Ended: 305, SessionPresent: true},
			{Client: "mortal", Will: new(will(3)), Dialed: 306, Accepted: 321, SessionPresent: true},
			{Client: "unanswered", Dialed: 290, Ended: 305},
			{Client: "unanswered", Dialed: 306, Accepted: 322, SessionPresent: true},
			{Client: "clean", Clean: true, Dialed: 3, Accepted: 4, Ended: 305},
			{Client: "clean", Clean: true, Dialed: 306, Accepted: 323},
			{Client: "roaming", Dialed: 60, Accepted: 61, Ended: 62, Superseded: 65, Closed: 66},
			{Client: "roaming", Dialed: 63, Accepted: 64, Ended: 305, SessionPresent: true, Dismissal: codec.UseAnotherServer},
		},
		Subscriptions: []Subscription{
			{Client: "all", Filter: "#", QoS: 2, Asked: 10, Granted: 20},
			{Client: "member-1", Filter: group, QoS: 2, Asked: 11, Granted: 21},
			{Client: "member-2", Filter: group, QoS: 2, Asked: 12, Granted: 22},
			{Client: "fickle", Filter: "data/+", QoS: 1, Asked: 13, Granted: 23, EndAsked: 200, Ended: 210},
			{Client: "auditor", Filter: "state/#", QoS: 1, Asked: 500, Granted: 510},
		},
		Publishes: []Publish{
			{early, 15, 30}, // before the SUBACKs, so owed to nobody
			{first, 100, 110},
			{second, 101, 111},
			{retained(oldState), 102, 112},
			{retained(newState), 290, 330},
			{afterwards, 400, 410},
			{message(7, "data/a", 1), 600, 0}, // never acknowledged
		},
		Deliveries: []Delivery{
			{first, "all", 120},
			{second, "all", 121},
			{atQoS(1, first), "fickle", 122},
			{second, "fickle", 123},
			{second, "member-1", 124},
			{first, "member-2", 125}, // a group keeps no order
			{second, "all", 340},     // QoS 1 may repeat
			{oldState, "all", 341},
			{newState, "all", 342},
			{will(2), "all", 343},
			{afterwards, "all", 420},
			{afterwards, "member-1", 421},
			{retained(atQoS(1, newState)), "auditor", 520},
		},
	}
}

func (h *History) delivery(at Moment) *Delivery {
	return &h.Deliveries[slices.IndexFunc(h.Deliveries, func(d Delivery) bool { return d.At == at })]
}

func lose(moments ...Moment) func(*History) {
	return func(h *History) {
		h.Deliveries = slices.DeleteFunc(h.Deliveries, func(d Delivery) bool { return slices.Contains(moments, d.At) })
	}
}

func deliver(m Message, client string) func(*History) {
	return func(h *History) { add(&h.Deliveries, Delivery{m, client, 700}) }
}

func TestFaultlessHistoryPasses(t *testing.T) {
	report := Check(faultless())
	if len(report.Violations) > 0 {
		t.Fatal(report)
	}
	want := Coverage{
		Publishes: 7, Deliveries: 13, Crashes: 1, CrashesInFlight: 1, CrashesWithBacklog: 1,
		Owed: 5, OwedToGroups: 3, OwedAtQoS2: 5, OwedRetained: 1, WillsAtCrashes: 1, Unsubscribes: 1, Takeovers: 1,
	}
	if report.Coverage != want {
		t.Fatalf("got %+v, want %+v", report.Coverage, want)
	}
	if err := want.Sufficient(); err != nil {
		t.Fatal(err)
	}
}

func TestEachRuleCanBeBroken(t *testing.T) {
	const overdue, final = true, false
	for name, test := range map[string]struct {
		doctor  func(*History)
		rule    Rule
		overdue bool
	}{
		"nobody gets a message":               {lose(420, 421), Stored, overdue},
		"a subscriber misses the last one":    {lose(420), Delivered, overdue},
		"a subscriber has a gap":              {lose(120), Delivered, final},
		"an ended subscription had a gap":     {lose(122), Delivered, final},
		"no member gets a message":            {lose(125), Delivered, overdue},
		"a message overtakes another":         {func(h *History) { h.delivery(121).At = 119 }, Ordered, final},
		"QoS 2 comes twice":                   {deliver(first, "all"), Once, final},
		"QoS 2 comes to two members":          {deliver(first, "member-1"), Once, final},
		"a payload changes":                   {func(h *History) { h.delivery(340).Sum++ }, Intact, final},
		"a topic changes":                     {func(h *History) { h.delivery(120).Topic = "data/b" }, Intact, final},
		"the QoS rises":                       {func(h *History) { h.delivery(121).QoS = 2 }, Intact, final},
		"the QoS falls":                       {func(h *History) { h.delivery(120).QoS = 1 }, Intact, final},
		"a plain message is replayed":         {deliver(retained(first), "all"), Intact, final},
		"a message is made up":                {deliver(message(99, "data/a", 1), "all"), Intact, final},
		"a session is lost":                   {func(h *History) { h.Connections[1].SessionPresent = false }, SessionPresent, final},
		"a session is made up":                {func(h *History) { h.Connections[0].SessionPresent = true }, SessionPresent, final},
		"a clean session is resumed":          {func(h *History) { h.Connections[8].SessionPresent = true }, SessionPresent, final},
		"a retained message is lost":          {lose(520), Visible, overdue},
		"an older retained message is back":   {deliver(retained(oldState), "auditor"), Visible, overdue},
		"a will is lost":                      {lose(343), Wills, overdue},
		"a will comes twice":                  {deliver(will(2), "all"), Wills, final},
		"a will follows DISCONNECT":           {deliver(will(1), "all"), Wills, final},
		"a live client's will comes":          {deliver(will(3), "all"), Wills, final},
		"a will comes before the loss":        {func(h *History) { h.delivery(343).At = 200 }, Wills, final},
		"a superseded connection stays":       {func(h *History) { h.Connections[9].Closed = 0 }, OneOwner, overdue},
		"a superseded one is answered":        {func(h *History) { h.Connections[9].Answered = 66 }, OneOwner, final},
		"a superseded one publishes":          {deliver(message(9, ghostTopic, 0), "all"), OneOwner, final},
		"the newest one loses":                {func(h *History) { h.Connections[10].Dismissal = codec.SessionTakenOver }, OneOwner, final},
		"a healthy broker sends it away":      {func(h *History) { h.Connections[10].Ended = 70 }, Protocol, final},
		"an ended subscription is back":       {deliver(atQoS(1, afterwards), "fickle"), Unsubscribed, final},
		"a message matches no filter":         {deliver(second, "auditor"), Unsubscribed, final},
		"a client is sent what it cannot use": {func(h *History) { h.Faults = []string{"a second CONNACK"} }, Protocol, final},
	} {
		t.Run(name, func(t *testing.T) {
			h := faultless()
			test.doctor(h)
			report, found := Check(h), map[Rule]bool{}
			for _, v := range report.Violations {
				found[v.Rule] = v.Overdue
			}
			if want := map[Rule]bool{test.rule: test.overdue}; !maps.Equal(found, want) {
				t.Fatalf("got rules and overdue flags %v, want %v\n%v", found, want, report)
			}
		})
	}
}

func TestWhatACrashLeavesOpenIsAllowed(t *testing.T) {
	for name, doctor := range map[string]func(*History){
		"an ended subscription misses its tail":   lose(122, 123),
		"its tail comes after the UNSUBACK":       deliver(second, "fickle"),
		"a repeat from before the SUBACK is late": deliver(early, "all"),
		"an unanswered CONNECT left no session":   func(h *History) { h.Connections[6].SessionPresent = false },
		"an outage has a CONNECT refused": func(h *History) {
			h.Outages = []Crash{{70, 80}}
			add(&h.Connections, Connection{Client: "refused", Dialed: 75, Ended: 85, Dismissal: codec.ServerUnavailable})
		},
		"a crash forgets a DISCONNECT": func(h *History) { h.Connections[3].Disconnected = 299 },
	} {
		t.Run(name, func(t *testing.T) {
			h := faultless()
			doctor(h)
			if report := Check(h); len(report.Violations) > 0 {
				t.Fatal(report)
			}
		})
	}
}

func TestCrashOfAnIdleBrokerProvesTooLittle(t *testing.T) {
	h := faultless()
	h.Publishes[4].Acknowledged = 295
	if coverage := Check(h).Coverage; coverage.Sufficient() == nil {
		t.Fatalf("%+v is said to be enough", coverage)
	}
}

func TestMatches(t *testing.T) {
	for filter, want := range map[string]bool{
		"a/b": true, "a/+": true, "#": true, "a/b/#": true, "$share/g/+/b": true,
		"a": false, "a/c": false, "+": false, "a/b/+": false, "a/b/c/#": false,
	} {
		if matches(filter, "a/b") != want {
			t.Errorf("%q matching a/b: want %v", filter, want)
		}
	}
}
