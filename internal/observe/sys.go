package observe

import (
	"fmt"
	"math"
	"runtime/metrics"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/weirmq/weir/internal/control"
)

const sysPrefix = "$SYS/broker/"

// loads are the counts that have moving averages, and loadMinutes their spans.
var (
	loads = [...]struct {
		name  string
		count func(*Share) int64
	}{
		{"bytes/received", func(s *Share) int64 { return s.BytesIn }},
		{"bytes/sent", func(s *Share) int64 { return s.BytesOut }},
		{"connections", func(s *Share) int64 { return s.Connects }},
		{"messages/received", func(s *Share) int64 { return s.PacketsIn }},
		{"messages/sent", func(s *Share) int64 { return s.PacketsOut }},
		{"publish/dropped", func(s *Share) int64 { return Total(s.Dropped) }},
		{"publish/received", func(s *Share) int64 { return s.MessagesIn }},
		{"publish/sent", func(s *Share) int64 { return s.MessagesOut }},
	}
	loadMinutes = [...]float64{1, 5, 15}
)

// sys works out the topics under $SYS/broker, as Mosquitto names them.
type sys struct {
	monitor *Monitor
	version string

	mu                    sync.Mutex
	last                  Share
	lastTime              time.Time
	averages              [len(loads)][len(loadMinutes)]float64
	mostClients, mostHeap int64
	// known has the values that every subscriber has, which need not be sent again.
	known map[string]string
}

func newSys(m *Monitor, version string) *sys {
	return &sys{monitor: m, version: version, lastTime: time.Now(), known: map[string]string{}}
}

// tick moves the averages on, and sends what has changed.
func (s *sys) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, share := time.Now(), s.read()
	minutes := now.Sub(s.lastTime).Minutes()
	for i, load := range loads {
		rate := float64(load.count(&share)-load.count(&s.last)) / max(minutes, 1e-6)
		for j, span := range loadMinutes {
			s.averages[i][j] = rate + (s.averages[i][j]-rate)*math.Exp(-minutes/span)
		}
	}
	s.last, s.lastTime = share, now
	if !s.monitor.broker.SysWanted() {
		return
	}
	changed := slices.DeleteFunc(s.values(share), func(v control.SysValue) bool { return s.known[v.Topic] == v.Text })
	for _, v := range changed {
		s.known[v.Topic] = v.Text
	}
	s.monitor.broker.PublishSys(changed)
}

func (s *sys) forNewcomer() []control.SysValue {
	s.mu.Lock()
	defer s.mu.Unlock()
	values, alone := s.values(s.read()), len(s.known) == 0
	for _, v := range values {
		if alone {
			s.known[v.Topic] = v.Text
		} else if s.known[v.Topic] != v.Text {
			s.known[v.Topic] = ""
		}
	}
	return values
}

func (s *sys) read() Share {
	share := s.monitor.withCommon()
	s.mostClients, s.mostHeap = max(s.mostClients, share.Connections), max(s.mostHeap, heapBytes())
	return share
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func (s *sys) values(share Share) (values []control.SysValue) {
	text := func(topic, text string) {
		values = append(values, control.SysValue{Topic: sysPrefix + topic, Text: text})
	}
	number := func(n int64, topics ...string) {
		for _, topic := range topics {
			text(topic, strconv.FormatInt(n, 10))
		}
	}
	text("version", "weir version "+s.version)
	text("node", s.monitor.broker.NodeName())
	text("uptime", fmt.Sprintf("%d seconds", time.Since(s.monitor.Started)/time.Second))
	number(share.Connections, "clients/connected", "clients/active")
	number(max(0, share.Sessions-share.Connections), "clients/disconnected", "clients/inactive")
	number(share.Sessions, "clients/total")
	number(s.mostClients, "clients/maximum")
	number(share.Subscriptions, "subscriptions/count")
	number(share.Retained, "retained messages/count")
	number(share.BacklogBytes, "store/messages/bytes")
	number(share.BytesIn, "bytes/received")
	number(share.BytesOut, "bytes/sent")
	number(share.PacketsIn, "messages/received")
	number(share.PacketsOut, "messages/sent")
	number(share.MessagesIn, "publish/messages/received")
	number(share.MessagesOut, "publish/messages/sent")
	number(Total(share.Dropped), "publish/messages/dropped")
	heap := heapBytes()
	number(heap, "heap/current")
	number(max(heap, s.mostHeap), "heap/maximum")
	for i, load := range loads {
		for j, span := range loadMinutes {
			text(fmt.Sprintf("load/%s/%.0fmin", load.name, span), strconv.FormatFloat(s.averages[i][j], 'f', 2, 64))
		}
	}
	return values
}
