package control

import (
	"context"
	"errors"
	"time"
)

// Extensions are a node's extensions as operators see them.
type Extensions interface {
	// Extensions lists them by name.
	Extensions() []Extension
	// Command calls one of an extension's declared operations, with JSON both ways.
	Command(ctx context.Context, extension, command, input string) (output string, err error)
}

// ErrNotFound says that what an operator named does not exist.
var ErrNotFound = errors.New("not found")

// Refusal is an error that says what is wrong with an operator's input.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Extension is the state of one extension. Its counts outlast reloads.
type Extension struct {
	Name, Version string
	Hooks         []Hook
	Commands      []Command
	// Problem is empty while it is healthy.
	Problem                string
	Loaded                 time.Time
	Reloads, FailedReloads int64
	DroppedLogLines        int64
	// Metrics are the extension's own.
	Metrics []Metric
}

// Hook is a call that an extension has declared, named in lower case.
type Hook struct {
	Name string
	// Failures are errors, time-outs and invalid answers.
	Calls, Failures int64
}

// Command is an operation that an extension offers.
type Command struct {
	Name, Summary, InputSchema string
	ReadOnly                   bool
}

// Metric is one series.
type Metric struct {
	Name   string
	Kind   MetricKind
	Labels map[string]string
	// Value is the sum for a Histogram, whose Buckets count the values up to each bound.
	Value   float64
	Count   uint64
	Buckets map[float64]uint64
}

// MetricKind says how to read a Metric.
type MetricKind string

// The kinds of Metric.
const (
	Counter   MetricKind = "counter"
	Gauge     MetricKind = "gauge"
	Histogram MetricKind = "histogram"
)
