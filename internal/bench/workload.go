package bench

import (
	"fmt"
	"strings"
)

// Shape says who receives whose messages.
type Shape string

const (
	// FanIn gives each publisher a topic; every subscriber takes all by wildcard.
	FanIn Shape = "fanin"
	// FanOut has every subscriber take the one topic of all publishers.
	FanOut Shape = "fanout"
	// Pairs gives each publisher a subscriber of its own.
	Pairs Shape = "pairs"
	// Idle has subscribers only, each to a topic of its own.
	Idle Shape = "idle"
)

// Workload is a named pattern of clients and messages.
type Workload struct {
	Name        string `json:"workload"`
	Shape       Shape  `json:"shape"`
	Publishers  int    `json:"publishers"`
	Subscribers int    `json:"subscribers"`
	// Window is how many messages of one publisher may be undelivered, and how
	// many unacknowledged.
	Window int `json:"window"`
	QoS    int `json:"qos"`
	// Persistent gives subscribers, and the publishers of pairs, sessions that
	// outlive the connection.
	Persistent bool `json:"persistent"`
}

// Workloads returns the standard workloads.
func Workloads() []Workload {
	return []Workload{
		{Name: "fanin-q0", Shape: FanIn, Publishers: 100, Subscribers: 1, Window: 64},
		{Name: "fanin-q1", Shape: FanIn, Publishers: 100, Subscribers: 1, Window: 64, QoS: 1, Persistent: true},
		{Name: "fanout-q0", Shape: FanOut, Publishers: 1, Subscribers: 500, Window: 64},
		{Name: "fanout-q1", Shape: FanOut, Publishers: 1, Subscribers: 500, Window: 64, QoS: 1, Persistent: true},
		{Name: "p2p-q1", Shape: Pairs, Publishers: 1000, Subscribers: 1000, Window: 1, QoS: 1, Persistent: true},
		{Name: "ping-q0", Shape: Pairs, Publishers: 1, Subscribers: 1, Window: 1},
		{Name: "ping-q1", Shape: Pairs, Publishers: 1, Subscribers: 1, Window: 1, QoS: 1, Persistent: true},
		{Name: "idle", Shape: Idle, Subscribers: 15_000},
	}
}

// WorkloadNames returns the names of the standard workloads.
func WorkloadNames() []string {
	var names []string
	for _, w := range Workloads() {
		names = append(names, w.Name)
	}
	return names
}

// FindWorkload returns the standard workload of that name.
func FindWorkload(name string) (Workload, error) {
	for _, w := range Workloads() {
		if w.Name == name {
			return w, nil
		}
	}
	return Workload{}, fmt.Errorf("unknown workload %q: choose from %s", name, strings.Join(WorkloadNames(), ", "))
}

// receivers is how many subscribers get each message.
func (w Workload) receivers() int {
	if w.Shape == Pairs {
		return 1
	}
	return w.Subscribers
}

func (w Workload) clients() int { return w.Publishers + w.Subscribers }
