package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weirmq/weir/internal/bench"
)

const registryDelay = 50 * time.Millisecond

// scene is what the trials' extensions talk to.
type scene struct {
	*rig
	names         map[string]string
	secret, token string
	aclFile       string
	sink          *sinkWatch
}

// compareExtensions runs each trial right beside its reference.
func compareExtensions(ctx context.Context, r *rig, o *options, contenders []contender, progress io.Writer) (outcomes, error) {
	web := httptest.NewServer(http.HandlerFunc(serveTargets))
	defer web.Close()
	s, err := newScene(r, o, web.URL)
	if err != nil {
		return nil, err
	}
	results := outcomes{}
	for _, t := range o.trials {
		if err := s.compare(ctx, t, o.rounds, contenders, results, progress); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func serveTargets(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/slow" {
		time.Sleep(registryDelay)
		return
	}
	w.WriteHeader(http.StatusServiceUnavailable)
}

func newScene(r *rig, o *options, web string) (*scene, error) {
	s := &scene{rig: r, secret: "s" + rand.Text() + rand.Text(), aclFile: filepath.Join(r.dir, "acl")}
	policies := filepath.Join(r.dir, "policies")
	examples, err := filepath.Abs(o.examples)
	s.names = map[string]string{"SECRET": s.secret, "POLICIES": policies, "EXAMPLES": examples, "WEB": web}
	claims := jwt.MapClaims{"sub": "bench", "site": "bench", "exp": time.Now().Add(24 * time.Hour).Unix()}
	token, unsigned := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(s.secret))
	s.token = token
	return s, errors.Join(err, unsigned, os.Mkdir(policies, 0o700),
		os.WriteFile(filepath.Join(policies, "site.rego"), []byte(policy), 0o600), os.WriteFile(s.aclFile, []byte(mosquittoACL), 0o600))
}

func (s *scene) compare(ctx context.Context, t trial, rounds int, contenders []contender, results outcomes, progress io.Writer) (err error) {
	if t.untilInKafka {
		if s.sink, err = watchSink(ctx, s.rig); err != nil {
			return err
		}
		defer s.sink.close()
		s.names["KAFKA"] = s.sink.kafka.address
		s.try(ctx, t, contenders[0]) // warms up the JVM
	}
	for round := range rounds {
		runs := []func() (string, contender, outcome){
			func() (string, contender, outcome) { return t.name(), contenders[0], s.try(ctx, t, contenders[0]) },
		}
		for _, c := range contenders {
			if c.broker == t.reference {
				runs = append(runs, func() (string, contender, outcome) { return t.referenceName(), c, s.tryReference(ctx, t, c) })
			}
		}
		first := round % len(runs) // nobody is always first
		for _, run := range slices.Concat(runs[first:], runs[:first]) {
			name, who, result := run()
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			results.add(name, who, result)
			fmt.Fprintf(progress, "round %d/%d  %s  %s  %s\n", round+1, rounds, name, who.label(), result.summary())
		}
	}
	return nil
}

func (s *scene) try(ctx context.Context, t trial, weir contender) outcome {
	weir.configure = func(at site) string {
		return weirConfig(at) + os.Expand(t.settings, func(name string) string { return s.names[name] })
	}
	config := t.config
	if t.login != anonymous {
		config.Username, config.Password = "bench", map[login]string{byPassword: s.secret, byToken: s.token}[t.login]
	}
	if t.untilInKafka {
		return judged(s.sink.measure(ctx, weir, config))
	}
	return s.measure(ctx, weir, config)
}

func (s *scene) tryReference(ctx context.Context, t trial, c contender) outcome {
	if configure := c.configure; t.newTopics {
		c.configure = func(at site) string { return "acl_file " + s.aclFile + "\n" + configure(at) }
	}
	return s.measure(ctx, c, t.config)
}

// extensionsReport returns the extensions' table and what is needed to read it, as Markdown.
func extensionsReport(o *options, contenders []contender, results outcomes, machine string) string {
	lines := goalHeader("Workload, with extensions")
	var runs []bench.Config
	for _, t := range o.trials {
		weir, reference := results.best(t.name(), weirName, t.metric), results.best(t.referenceName(), t.reference, t.metric)
		weir.cpuPerDelivery, reference.cpuPerDelivery = 0, 0 // it would leave out the plugins' processes
		lines = append(lines, tableLine(t.row(t.name(), weir, reference, len(o.variations) == 0)))
		runs = append(runs, bench.Config{Workload: bench.Workload{Name: t.name()}}, bench.Config{Workload: bench.Workload{Name: t.referenceName()}})
	}
	table := strings.Join(lines, "\n")
	method := fmt.Sprintf("Weir %s, with its plugins' processes on the same core and the load on another; Kafka and the HTTP server may use any. %s; the median of %d × %v.",
		contenders[0].version, o.describeTraffic(), o.rounds, o.duration)
	return assemble([]string{table, method + o.describeVariations() + busyNote(table), machine}, listVoids(runs, contenders, results))
}
