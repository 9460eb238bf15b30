package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const registryDelay = 50 * time.Millisecond

// scene is what the trials' extensions talk to.
type scene struct {
	*session
	names         map[string]string
	secret, token string
	aclFile       string
}

// measureExtensions runs the trials of a workload together, with one plain run in
// each round. The one that needs Kafka comes after them, so that it disturbs none.
func measureExtensions(ctx context.Context, s *session, out *section) error {
	web := httptest.NewServer(http.HandlerFunc(serveTargets))
	defer web.Close()
	sc, err := newScene(s, web.URL)
	if err != nil {
		return err
	}
	wanted := slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return !s.wants(t.name, t.workload) })
	groups := map[string][]entry{}
	for _, t := range wanted {
		if !t.untilInKafka {
			// Each trial brings its reference along; one that is shared runs once.
			groups[t.workload] = slices.Concat(groups[t.workload], []entry{sc.entry(t)}, sc.reference(t))
		}
	}
	if err := s.interleave(ctx, s.rounds, groups["fanin-q1"], groups["idle"]); err != nil {
		return err
	}
	g := newGoalGrid("Workload")
	for _, t := range wanted {
		if t.untilInKafka {
			if err := sc.measureSink(ctx, t); err != nil {
				return err
			}
		}
		// The CPU time would leave out the plugins' processes.
		m := t.goal.metric
		weir, reference := s.figure(t.name, weirName, m).plain(), s.figure(t.referenceRow(), t.reference, m).plain()
		g.add(s.goalRow(fmt.Sprintf("`%s` %s, %s", t.workload, t.title, m.name), t.goal, weir, reference, t.note)...)
	}
	out.Markdown = g.with("Each extension runs in its default runtime, on the broker's core. The Kafka sink's rate runs until Kafka has the last message.")
	return nil
}

func serveTargets(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/slow" {
		time.Sleep(registryDelay)
		return
	}
	w.WriteHeader(http.StatusServiceUnavailable)
}

func newScene(s *session, web string) (*scene, error) {
	sc := &scene{session: s, secret: "s" + rand.Text() + rand.Text(), aclFile: filepath.Join(s.rig.dir, "acl")}
	policies := filepath.Join(s.rig.dir, "policies")
	examples, err := filepath.Abs(s.examples)
	sc.names = map[string]string{"SECRET": sc.secret, "POLICIES": policies, "EXAMPLES": examples, "WEB": web}
	claims := jwt.MapClaims{"sub": "bench", "site": "bench", "exp": time.Now().Add(24 * time.Hour).Unix()}
	token, unsigned := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(sc.secret))
	sc.token = token
	return sc, errors.Join(err, unsigned, os.Mkdir(policies, 0o700),
		os.WriteFile(filepath.Join(policies, "site.rego"), []byte(policy), 0o600), os.WriteFile(sc.aclFile, []byte(mosquittoACL), 0o600))
}

func (sc *scene) weirFor(t trial) contender {
	return sc.weirWith(os.Expand(t.settings, func(name string) string { return sc.names[name] }))
}

func (sc *scene) entry(t trial) entry {
	config := t.config(sc.options)
	if t.login != anonymous {
		config.Username, config.Password = "bench", map[login]string{byPassword: sc.secret, byToken: sc.token}[t.login]
	}
	return single(t.name, weirName, t.goal.metric, func(ctx context.Context) outcome { return sc.measure(ctx, sc.weirFor(t), config) })
}

func (sc *scene) reference(t trial) []entry {
	return sc.field(t.referenceRow(), t.goal.metric, func(ctx context.Context, c contender) outcome {
		if configure := c.configure; t.newTopics {
			c.configure = func(at site) string { return "acl_file " + sc.aclFile + "\n" + configure(at) }
		}
		return sc.measure(ctx, c, t.config(sc.options))
	}, t.reference)
}
