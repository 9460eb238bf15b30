package authtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/plugins/basic"
	"github.com/weirmq/weir/plugins/internal/password"
	"github.com/weirmq/weir/sdk"
)

// Hashes of hidden, by mosquitto_passwd 2.0, by libxcrypt, and by the reference
// argon2 with the parameters of Mosquitto 2.1.
const (
	pbkdf2Hash = "$7$101$XI6um0G4sMPsw8jk$P1f7y8n1XDbu2k/f06NRJ++RXWLNCZcl4p7gEVdc0bm53Ne7LTTu7Igv43uYcySy4/PMGZY7M2KXDBIEZWdt1A=="
	saltedHash = "$6$dswkj/GScW90xcEq$QXw6Ryre0vnDnUFKCFlhQ64NyBPVrKSsAHMxAAYNynGR2H9B2R8SgzugqwNCFwLCxXqLpVEARI9Sn7c46JVCjw=="
	bcryptHash = "$2b$04$qsVLEGL5KrsWNtl3uB3QPOk6eWnog5az2I1u7sGh/QPPe6lrLI/mm"
	cryptHash  = "$6$V3OXplick9gW5RjA$pWqui5u8ssa0rhz2khj2xXjEtyznOS/bzgOjEXIoo1RDNOm2RVPD9ys7/Y6Y3XWLanpxfUMbaMRAiHYDNU4Ww/"
	argonHash  = "$argon2id$v=19$m=47104,t=1,p=1$MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWYwMTIzNDU2Nzg5YWJjZGVmMDEyMzQ1Njc4OWFiY2RlZg" +
		"$XdNWl20uFMz0Ml+ymHKbmkiT8mJwZtcuZLkZZxWQ0xmqgw9b8K9+IoM/BHBdQiFop0gpuc2biinUo+e3Gi/y7w"
)

// Hashes of hidden as EMQX makes them, by Python's hashlib.
const (
	prefixedHash = "$salted-sha256$prefix$5e1f0c7a9b3d42e8a61f0b9d4e7c2130$2059f71a1cb5ee57ecf6cf62fe507d6475ff65e24f5e3374ee017600866d21f6"
	suffixedHash = "$salted-sha512$suffix$a$b$" +
		"fb077225dbe1cf93727a0b2364ad97d159b3d2780241ec1cd159fcb3a52d180d60712885873adad4e80daf0bf1fad664b4531a53e87c079a44c5762c55f32cdf"
	unsaltedHash = "$salted-sha256$suffix$$1EC1C26B50D5D3C58D9583181AF8076655FE00756BF7285940BA3670F99FCBA0"
)

var scramHash = sync.OnceValue(func() string { return must(password.New([]byte(hidden), 4096)) })

func startWithFile(t *testing.T, construct constructor, content, more string) subject {
	t.Helper()
	return start(t, construct, nil, `{"file":"passwords"`+more+`}`, files{"passwords": content})
}

func TestBasicChecksEveryKindOfHash(t *testing.T) {
	for _, hash := range []string{pbkdf2Hash, saltedHash, bcryptHash, argonHash, prefixedHash, suffixedHash, unsaltedHash, scramHash()} {
		s := startWithFile(t, basic.New, "alice:"+hash, "")
		s.expectGrant(login("c1", "alice", hidden), &sdk.Grant{Identity: "alice"})
		s.expect(login("c1", "alice", hidden+"!"), deny, `the password of user "alice" is wrong`)
	}
}

func TestBasicReadsWhatMosquittoWrites(t *testing.T) {
	if testing.Short() {
		t.Skip("needs mosquitto_passwd")
	}
	path := filepath.Join(t.TempDir(), "passwords")
	for _, args := range [][]string{{"-c", "-b", path, "zoë b", "pä ss:1"}, {"-H", "sha512", "-b", path, "old", "ª\u00a0"}} {
		if output, err := exec.Command("mosquitto_passwd", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s; run `make test`, or skip this test with -short", err, output)
		}
	}
	s := startWithFile(t, basic.New, string(must(os.ReadFile(path))), "")
	s.expect(login("c1", "zoë b", "pä ss:1"), allow, "")
	s.expect(login("c1", "old", "ª\u00a0"), allow, "")
	s.expect(login("c1", "old", "a "), deny, "")
}

func TestBasicByUserNameClientIDOrBoth(t *testing.T) {
	s := startWithFile(t, basic.New, fmt.Sprintf(`alice:%s
alice:%[1]s:{"client_id":"backend","grant":{"type":"application","publish":["#"]}}
bob:%[1]s:{"client_id":"aa:bb"}
:%[1]s:{"client_id":"pump"}
a+b:%[1]s
`, pbkdf2Hash), `,"grant":{"publish":["ids/{client_id}","users/{username}"]}`)
	s.expectGrant(login("c1", "alice", hidden), &sdk.Grant{Identity: "alice", Publish: allowing("ids/c1", "users/alice")})
	s.expectGrant(login("backend", "alice", hidden), &sdk.Grant{Identity: "alice", Type: sdk.ClientType_APPLICATION, Publish: allowing("#")})
	s.expectGrant(login("aa:bb", "bob", hidden), &sdk.Grant{Identity: "bob", Publish: allowing("ids/aa:bb", "users/bob")})
	// Nobody has checked this user name, so it earns nothing.
	s.expectGrant(login("pump", "admin", hidden), &sdk.Grant{Identity: "pump", Publish: allowing("ids/pump")})
	s.expect(login("pump", "", ""), deny, `client ID "pump" is wrong`)
	s.expect(login("c1", "alice", ""), deny, "is wrong")
	// The decoy of each of these is a hash that their password matches, and that is cached.
	for _, r := range []*sdk.AuthenticateRequest{login("c1", "bob", hidden), login("c1", "Alice", hidden), login("alice", "", hidden), login("c1", "", "")} {
		s.expect(r, next, "no credential")
	}
	for _, r := range []*sdk.AuthenticateRequest{login("+", "alice", hidden), login("#", "alice", hidden), login("a/b", "alice", hidden), login("c1", "a+b", hidden)} {
		equal(t, "refusal", s.expect(r, deny, "not one topic level").Refusal, sdk.Refusal_NOT_AUTHORIZED)
	}
	r := login("c1", "alice", hidden)
	r.AuthMethod = "SCRAM-SHA-256"
	s.expect(r, next, "")
}

func TestPasswordFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	clean := "# the fleet\nalice:" + pbkdf2Hash + " # since May\n\nbob : " + saltedHash + `:{"grant":{"publish":"a/#"}} # a/# only` + "\n"
	for form, content := range savedForms(clean) {
		t.Run(form, func(t *testing.T) {
			s := startWithFile(t, basic.New, content, "")
			s.expectGrant(login("c1", "alice", hidden), &sdk.Grant{Identity: "alice"})
			s.expectGrant(login("c1", "bob", hidden), &sdk.Grant{Identity: "bob", Publish: allowing("a/#")})
		})
	}
}

func TestPasswordFileMistakesNameTheirLine(t *testing.T) {
	for line, want := range map[string]string{
		hidden: "is not USERNAME:HASH", "bob:" + hidden: "the password is not hashed", "bob:my " + hidden: "is not USERNAME:HASH", "bob:": "the password is not hashed",
		"alice:" + saltedHash: `user "alice" is also on line 2`, ":" + saltedHash: "a credential needs a user name",
		"bob:" + pbkdf2Hash[:60]: "the password hash is damaged", "bob:" + bcryptHash[:59]: "the password hash is damaged",
		"bob:" + prefixedHash[:80]: "the password hash is damaged", "bob:" + strings.Replace(prefixedHash, "prefix$", "", 1): "a salted hash must be like",
		"bob:" + cryptHash: "the password hash is damaged or cut off, or is a $6$ from crypt(3)",
		"bob:" + strings.Replace(pbkdf2Hash, "101", "99999999", 1):  "the password hash must have 1 to 2000000",
		"bob:" + strings.Replace(bcryptHash, "04", "31", 1):         "a bcrypt hash may have a cost of at most 16",
		"bob:" + strings.Replace(argonHash, "47104", "47104000", 1): "an argon2id hash may have at most",
		"bob:" + strings.Replace(argonHash, "p=1", "p=0", 1):        "the password hash is damaged",
		"bob:" + saltedHash + `:{"clientid":"a"}`:                   `unknown key "clientid"`,
		"bob:" + saltedHash + `:{"grant":`:                          "the field after the hash is not valid JSON",
		"bob:" + saltedHash + `:{"grant":{"publish":"{id}"}}`:       "grant.publish",
	} {
		expectMistakes(t, basic.New, files{"p": "# users\nalice:" + pbkdf2Hash + "\n" + line}, map[string]string{`{"file":"p"}`: "p: line 3: " + want})
	}
	expectMistakes(t, basic.New, nil, map[string]string{
		`{"file":"p"}`: "config.file", `{"file":""}`: "config.file", `{"iterations":10}`: "from 4096", `{"hash_workers":0}`: "at least 1",
		`{"grant":{"type":"robot"}}`: "config.grant.type", `{"grant":{"publish":{"deny":"$share/g/a"}}}`: "not a topic filter",
		`{"grant":{"publish":"a/{username"}}`: "is not a placeholder", `{"grant":{"limits":{"messages_per_second":-1}}}`: "config.grant: limits.messages_per_second",
	})
}

func TestDenyRuleIsNeverLeftOut(t *testing.T) {
	s := startWithFile(t, basic.New, ":"+saltedHash+`:{"client_id":"pump"}`, `,"grant":{"publish":{"allow":"#","deny":"audit/{username}"}}`)
	s.expect(login("pump", "", hidden), deny, "nothing to fill the deny rule")
}

// hashes tells whether a login was hashed. It goes by memory: argon2id takes 46 MiB.
func hashes(s subject, r *sdk.AuthenticateRequest, decision sdk.Decision) bool {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.expect(r, decision, "")
	runtime.ReadMemStats(&after)
	return after.TotalAlloc-before.TotalAlloc > 40<<20
}

func TestOnlyAVerifiedLoginSparesTheHash(t *testing.T) {
	for name, s := range map[string]subject{"file": startWithFile(t, basic.New, "alice:"+argonHash, ""), "space": start(t, basic.New, nil, "{}", nil)} {
		if name == "space" {
			s.do("put", `{"username":"alice","password_hash":"`+argonHash+`"}`)
		}
		equal(t, name+": a first login hashes", hashes(s, login("c1", "alice", hidden), allow), true)
		equal(t, name+": a second login hashes", hashes(s, login("c2", "alice", hidden), allow), false)
		equal(t, name+": a wrong password hashes", hashes(s, login("c1", "alice", "guess"), deny), true)
		equal(t, name+": an unknown user hashes", hashes(s, login("c1", "mallory", hidden), next), true)
	}
	s := startWithFile(t, basic.New, "alice:"+argonHash, `,"cache_size":0`)
	s.expect(login("c1", "alice", hidden), allow, "")
	equal(t, "without a cache, a second login hashes", hashes(s, login("c1", "alice", hidden), allow), true)
}

func crowdedFor(wait time.Duration) func(func()) time.Duration {
	return func(work func()) time.Duration {
		time.Sleep(wait)
		work()
		return wait
	}
}

func TestHashingTakesASixthOfAProcessorThatOthersWant(t *testing.T) {
	for _, hash := range []time.Duration{100 * time.Microsecond, 10 * time.Millisecond} {
		bubble.Test(t, func(t *testing.T) {
			workers, began := password.NewWorkers(1, crowdedFor(hash)), time.Now()
			for range 60 {
				check(t, workers.Do(t.Context(), func() { time.Sleep(hash) }))
			}
			check(t, workers.Do(t.Context(), func() { equal(t, "the time for 60 hashes", time.Since(began)-hash, 360*hash) }))
		})
	}
}

func TestStormOfLoginsKeepsToItsWorkers(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		workers := password.NewWorkers(2, crowdedFor(0))
		var busy, hashed, refusedAtOnce atomic.Int32
		hash := func() {
			if busy.Add(1) > 2 {
				t.Error("more than two hashes run at once")
			}
			time.Sleep(100 * time.Millisecond)
			busy.Add(-1)
			hashed.Add(1)
		}
		check(t, workers.Do(t.Context(), hash))
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		var storm sync.WaitGroup
		began := time.Now()
		for range 1000 {
			storm.Go(func() {
				if workers.Do(ctx, hash) != nil && time.Since(began) == 0 {
					refusedAtOnce.Add(1)
				}
			})
		}
		storm.Wait()
		// Three quarters of the time is 30 rounds, after the one that need not wait.
		equal(t, "hashed", hashed.Load()-1, 62)
		equal(t, "refused at once", refusedAtOnce.Load(), 1000-62)
	})
}

func TestStormOfQuickHashesLeavesCallsForCachedLogins(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		workers, stuck := password.NewWorkers(1, crowdedFor(0)), make(chan struct{})
		defer close(stuck)
		var refused atomic.Int32
		for range 1024 {
			go func() {
				if workers.Do(context.Background(), func() { <-stuck }) != nil {
					refused.Add(1)
				}
			}()
		}
		synctest.Wait()
		equal(t, "calls that are free again", refused.Load(), 256)
	})
}
