package observe

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/weirmq/weir/internal/control"
)

const (
	// In each window, the first burst events of one kind and cause get a line
	// each, and the rest share one that counts them.
	window = 10 * time.Second
	burst  = 10
	// queueLength bounds the events that wait for a slow log. Those that do not
	// fit are counted with the rest.
	queueLength = 1024
	// textLimit bounds each piece of a client's text, which may be 64 KiB.
	textLimit = 256
)

type class struct {
	kind  control.EventKind
	cause control.Cause
}

type tally struct{ logged, skipped, messages int }

// eventLog writes events from a goroutine of its own, so that neither a storm
// nor a stuck standard error holds up the broker.
type eventLog struct {
	log   *slog.Logger
	queue chan control.Event
	// verbose lifts the burst limit: who asks for debug wants every event.
	verbose bool

	mu      sync.Mutex
	tallies map[class]tally
}

// LogEvents logs engine's events until stop is called. stop returns once all of
// them are logged or counted.
func LogEvents(engine control.Engine, log *slog.Logger) (stop func()) {
	l := &eventLog{
		log:     log,
		queue:   make(chan control.Event, queueLength),
		verbose: log.Enabled(context.Background(), slog.LevelDebug),
		tallies: map[class]tally{},
	}
	stopObserving := engine.Observe(l.observe)
	quit := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() { l.run(quit) })
	return func() {
		stopObserving()
		close(quit)
		writer.Wait()
	}
}

func (l *eventLog) observe(event control.Event) {
	c := class{event.Kind, event.Cause}
	if !l.log.Enabled(context.Background(), c.level()) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tallies[c]
	// Only this function sends, under the lock, so room seen here is still there.
	if (l.verbose || t.logged < burst) && len(l.queue) < cap(l.queue) {
		t.logged++
		l.queue <- event
	} else {
		t.skipped++
		t.messages += event.Count
	}
	l.tallies[c] = t
}

func (l *eventLog) run(quit <-chan struct{}) {
	ticker := time.NewTicker(window)
	defer ticker.Stop()
	for {
		select {
		case event := <-l.queue:
			l.write(event)
		case <-ticker.C:
			l.summarize()
		case <-quit:
			for range len(l.queue) {
				l.write(<-l.queue)
			}
			l.summarize()
			return
		}
	}
}

func (l *eventLog) write(event control.Event) {
	var attrs []slog.Attr
	add := func(key, text string) {
		if text != "" {
			attrs = append(attrs, slog.String(key, Clip(text)))
		}
	}
	add("client", event.ClientID)
	add("username", event.Username)
	add("listener", event.Listener)
	if event.Remote.IsValid() {
		add("remote", event.Remote.String())
	}
	add("topic", event.Topic)
	add("cause", string(event.Cause))
	add("detail", event.Detail)
	if event.Count > 0 {
		attrs = append(attrs, slog.Int("messages", event.Count))
	}
	c := class{event.Kind, event.Cause}
	l.log.LogAttrs(context.Background(), c.level(), c.message(), attrs...)
}

func (l *eventLog) summarize() {
	l.mu.Lock()
	tallies := l.tallies
	l.tallies = map[class]tally{}
	l.mu.Unlock()
	for c, t := range tallies {
		if t.skipped == 0 {
			continue
		}
		attrs := []slog.Attr{slog.Int("more", t.skipped)}
		if c.cause != "" {
			attrs = append(attrs, slog.String("cause", string(c.cause)))
		}
		if t.messages > 0 {
			attrs = append(attrs, slog.Int("messages", t.messages))
		}
		l.log.LogAttrs(context.Background(), c.level(), c.message(), attrs...)
	}
}

// level is debug for what MQTT does by design, info for clients coming and
// going, and warn for whatever the broker refused, cut off or dropped.
func (c class) level() slog.Level {
	switch c.kind {
	case control.Connected:
		return slog.LevelInfo
	case control.Refused, control.Denied:
		return slog.LevelWarn
	case control.Unsubscribed:
		if c.cause != "" {
			return slog.LevelWarn
		}
	case control.Dropped:
		if c.cause == control.Offline {
			return slog.LevelDebug
		}
		return slog.LevelWarn
	case control.Disconnected:
		switch c.cause {
		case control.ClientDisconnect, control.ConnectionLost, control.KeepAliveTimeout, control.TakenOver, control.ShuttingDown, control.Draining:
			return slog.LevelInfo
		}
		return slog.LevelWarn
	}
	return slog.LevelDebug
}

func (c class) message() string {
	switch c.kind {
	case control.Dropped:
		return "messages dropped"
	case control.SessionEnded:
		return "session ended"
	case control.Denied:
		return "subscription denied"
	}
	return "client " + string(c.kind)
}
