//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// aclRecipe is a section of docs/policies.md, after its commands have run in dir.
type aclRecipe struct{ dir, listeners, config string }

var aclRecipeCases = []struct {
	heading string
	try     func(*testing.T, *aclSite)
}{
	{"By client ID", func(t *testing.T, s *aclSite) {
		pump := aclLogin(t, s.last.Addr("mqtt"), "pump", "", "pump-secret")
		aclExpect(t, pump, "publish devices/pump/state", "!publish devices/fan/state", "subscribe devices/pump/#", "!subscribe devices/+/state")
	}},
	{"By user name", func(t *testing.T, s *aclSite) {
		alice := aclLogin(t, s.last.Addr("mqtt"), "", "alice", "alice-secret")
		aclExpect(t, alice, "publish users/alice/a", "!publish users/bob/a", "subscribe announcements/#", "!publish announcements/a")
	}},
	{"By certificate chain", func(t *testing.T, s *aclSite) {
		line := s.ca.Intermediate("Device CA").Intermediate("Line 4")
		aclExpect(t, s.loginWith(t, line.Leaf("pump")), "publish devices/pump/a", "!publish devices/fan/a", "!subscribe devices/#")
		aclExpect(t, s.loginWith(t, line.Leaf("+")), "!subscribe devices/+/a")
		aclExpect(t, s.loginWith(t, s.ca.Intermediate("Service CA").Leaf("billing")), "subscribe devices/#", "!subscribe #")
		aclExpect(t, s.loginWith(t, s.ca.Leaf("pump")), "!publish devices/pump/a")
	}},
	{"By JWT claim", func(t *testing.T, s *aclSite) {
		reader := aclBearer(t, s.first, jwt.MapClaims{"site": 7, "sub": "ann", "scope": "openid site:read"})
		aclExpect(t, reader, "subscribe sites/7/#", "!subscribe sites/8/#", "!publish sites/7/pump/a")
		aclExpect(t, aclBearer(t, s.last, jwt.MapClaims{"site": 7, "sub": "pump"}), "publish sites/7/pump/a", "!subscribe sites/7/#")
		expectMessage(t, reader, message("sites/7/pump/a", "", false))
		aclExpect(t, aclBearer(t, s.last, jwt.MapClaims{"site": "+", "sub": "eve", "scope": "site:read"}), "!subscribe sites/+/#")
	}},
	{"Roles from a data file", func(t *testing.T, s *aclSite) {
		alice := aclLogin(t, s.last.Addr("mqtt"), "", "alice", "alice-secret")
		aclExpect(t, alice, "publish commands/boiler", "!subscribe commands/#", "subscribe sensors/#", "!publish sensors/alice")
	}},
	{"Tenants", func(t *testing.T, s *aclSite) {
		acme := aclBearer(t, s.last, jwt.MapClaims{"tenant": "acme", "sub": "ann"})
		aclExpect(t, acme, "publish acme/ann/a", "!publish acme/ben/a", "subscribe acme/#", "!subscribe globex/#")
		globex := aclBearer(t, s.last, jwt.MapClaims{"tenant": "globex", "sub": "ann"})
		aclExpect(t, globex, "publish globex/a", "!publish acme/ann/a", "!subscribe #", "!subscribe +/ann/a", "!subscribe $SYS/#")
	}},
	{"From a Mosquitto ACL file", func(t *testing.T, s *aclSite) {
		reader, writer := aclLogin(t, s.first.Addr("mqtt"), "", "alice", "alice-secret"), aclLogin(t, s.last.Addr("mqtt"), "", "alice", "alice-secret")
		aclExpect(t, reader, "subscribe #")
		aclExpect(t, writer, "publish drop/a", "!publish news/draft", "!publish other", "publish news/today")
		expectMessage(t, reader, message("news/today", "", false))
	}},
}

func aclBearer(t *testing.T, node *weir.Broker, claims jwt.MapClaims) *wire.Client {
	t.Helper()
	claims["exp"] = time.Now().Add(time.Hour).Unix()
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(aclSecret))
	check(t, err)
	return aclLogin(t, node.Addr("mqtt"), "", "", token)
}

// aclShell runs commands with the program on their PATH, and returns their output.
func aclShell(t *testing.T, dir, script string) string {
	t.Helper()
	bin := t.TempDir()
	check(t, os.Symlink(weir.Binary(t), filepath.Join(bin, "weir")))
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = dir, append(weir.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	return finish(t, weir.Spawn(t, command))
}

func prepareACLRecipes(t *testing.T) map[string]aclRecipe {
	page, err := os.ReadFile("../../docs/policies.md")
	check(t, err)
	section := regexp.MustCompile("(?s)\n### ([^\n]+).*?```sh\n(.*?)```.*?```yaml\n(listeners:\n[^\n]+\n)?(.*?)```")
	recipes := map[string]aclRecipe{}
	for _, found := range section.FindAllStringSubmatch(string(page), -1) {
		heading, script, dir := found[1], found[2], t.TempDir()
		if strings.Contains(script, "mosquitto.acl") {
			aclShell(t, dir, `printf 'user alice\ntopic news/#\ntopic deny news/draft\ntopic write drop/#\n' > mosquitto.acl
				touch mosquitto.passwd; mosquitto_passwd -b mosquitto.passwd alice alice-secret`)
		}
		aclShell(t, dir, script)
		recipes[heading] = aclRecipe{dir, found[3], found[4]}
	}
	if len(recipes) != len(aclRecipeCases) {
		t.Fatalf("the page has %d recipes, and the test %d", len(recipes), len(aclRecipeCases))
	}
	example := regexp.MustCompile("(?s)```console\n\\$ ([^\n]+)\n(.*?)```").FindStringSubmatch(string(page))
	if got := aclShell(t, recipes["By client ID"].dir, example[1]); !strings.HasPrefix(got, example[2]) {
		t.Errorf("%s prints:\n%s", example[1], got)
	}
	return recipes
}
