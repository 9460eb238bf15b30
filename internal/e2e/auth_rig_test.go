//go:build unix

package e2e

import (
	"crypto/ecdsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"go.yaml.in/yaml/v4"

	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/weir"
)

const authPassword = "s3cret"

// authRecipe is a section of the manual: a configuration, and the commands before and after it.
type authRecipe struct {
	before, after string
	Listeners     map[string]map[string]any
	Auth          struct{ Chain []string }
	Extensions    map[string]map[string]any
}

var authBlock = regexp.MustCompile("(?s)```(sh|yaml)\n(.*?)```")

// authRecipes returns the manual's recipes by the name of their one extension.
func authRecipes(t *testing.T, serverURL string) map[string]*authRecipe {
	t.Helper()
	page, err := os.ReadFile("../../docs/authentication.md")
	check(t, err)
	local := strings.NewReplacer("https://id.example.com", serverURL, "https://registry.example.com", serverURL, "\r\n", "\n")
	recipes := map[string]*authRecipe{}
	for section := range strings.SplitSeq(local.Replace(string(page)), "\n## ") {
		r := &authRecipe{}
		for _, block := range authBlock.FindAllStringSubmatch(section, -1) {
			switch {
			case block[1] == "yaml":
				check(t, yaml.Unmarshal([]byte(block[2]), r))
				recipes[r.Auth.Chain[0]] = r
			case r.Extensions == nil:
				r.before += block[2]
			default:
				r.after += block[2]
			}
		}
	}
	return recipes
}

// authWorld is the recipes and what they take for granted: certificates, an OpenID
// provider and a registry.
type authWorld struct {
	recipes map[string]*authRecipe
	// dir has the files that the recipes name.
	dir, secret string
	root        *certs.Cert
	signer      *ecdsa.PrivateKey
	issuer      string
}

func newAuthWorld(t *testing.T) *authWorld {
	t.Helper()
	w := &authWorld{dir: t.TempDir(), root: certs.NewCA(t, "Root CA")}
	w.signer = w.root.Leaf("provider").TLS().PrivateKey.(*ecdsa.PrivateKey)
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.issuer, w.recipes = server.URL, authRecipes(t, server.URL)

	factory := w.root.Intermediate("Factory CA")
	for name, cert := range map[string]*certs.Cert{
		"ca": w.root, "server": w.root.Leaf("broker"), "pump-7": factory.Leaf("pump-7"), "pump-13": factory.Leaf("pump-13"),
		"old": factory.RSALeaf("pump-old"), "direct": w.root.Leaf("pump-8"), "foreign": certs.NewCA(t, "Factory CA").Leaf("pump-7"),
	} {
		check(t, os.Symlink(cert.CertFile, filepath.Join(w.dir, name+".pem")))
		check(t, os.Symlink(cert.KeyFile, filepath.Join(w.dir, name+".key")))
	}
	var setup string
	for _, r := range w.recipes {
		setup += r.before
	}
	typed := fmt.Sprintf(`weir() { echo %s | %q "$@"; }`, authPassword, weir.Binary(t))
	w.secret = w.shell(t, typed+"\n"+setup+`printf %s "$JWT_SECRET"`)
	return w
}

// shell requires a script to succeed in the world's folder, and returns what it printed.
func (w *authWorld) shell(t *testing.T, script string) string {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = w.dir, append(weir.Environ(), "JWT_SECRET="+w.secret, "XDG_CONFIG_HOME="+w.dir)
	return finish(t, weir.Spawn(t, command))
}

func (w *authWorld) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case "/.well-known/openid-configuration":
		fmt.Fprintf(reply, `{"issuer":"http://%s","jwks_uri":"http://%[1]s/keys"}`, request.Host)
	case "/keys":
		point, _ := w.signer.PublicKey.Bytes()
		encode := base64.RawURLEncoding.EncodeToString
		fmt.Fprintf(reply, `{"keys":[{"kty":"EC","crv":"P-256","x":%q,"y":%q}]}`, encode(point[1:33]), encode(point[33:]))
	case "/mqtt":
		var client struct{ Username, Password string }
		switch err := json.NewDecoder(request.Body).Decode(&client); {
		case err != nil || client.Username == "outage":
			reply.WriteHeader(http.StatusBadGateway)
		case client.Username == "moved":
			http.Redirect(reply, request, "/keys", http.StatusFound)
		case client.Username != "carol":
			reply.WriteHeader(http.StatusNotFound)
		case client.Password != authPassword:
			reply.WriteHeader(http.StatusUnauthorized)
		}
	}
}

// prepare returns a broker that serves every recipe on a listener of its
// extension's name, and all of them as a chain on "all". more is added to its
// configuration.
func (w *authWorld) prepare(t *testing.T, runtime, more string) *weir.Broker {
	t.Helper()
	chain := []string{"certificates", "provider", "tokens", "challenges", "users", "devices", "registry"}
	listeners := map[string]any{"all": map[string]any{"type": "tcp", "address": "127.0.0.1:0", "auth": map[string]any{"chain": chain}}}
	extensions := map[string]any{}
	for name, r := range w.recipes {
		listener := map[string]any{"type": "tcp"}
		maps.Copy(listener, r.Listeners["fleet"])
		listener["address"], listener["auth"] = "127.0.0.1:0", r.Auth
		extension := maps.Clone(r.Extensions[name])
		if runtime != "" {
			extension["runtime"] = runtime
		}
		listeners[name], extensions[name] = listener, extension
	}
	config, err := yaml.Marshal(map[string]any{"listeners": listeners, "extensions": extensions})
	check(t, err)
	b := weir.Prepare(t, weir.Options{Config: string(config) + more, Env: []string{"JWT_SECRET=" + w.secret}})
	for _, name := range []string{"passwords", "server.pem", "server.key", "ca.pem"} {
		check(t, os.Symlink(filepath.Join(w.dir, name), filepath.Join(b.Dir, name)))
	}
	return b
}

// follow runs the commands after a recipe: `weir ctl` on one broker, and the client on another.
func (w *authWorld) follow(t *testing.T, name string, operated, served *weir.Broker) {
	t.Helper()
	_, port, _ := net.SplitHostPort(served.Addr(name))
	script := strings.NewReplacer("-p 1883", "-p "+port, "-p 8883", "-p "+port).Replace(w.recipes[name].after)
	w.shell(t, fmt.Sprintf("weir() (cd %q && exec %q \"$@\")\n%s", operated.Dir, weir.Binary(t), script))
}

func (w *authWorld) token(t *testing.T, claims jwt.MapClaims) string {
	t.Helper()
	method, key := jwt.SigningMethod(jwt.SigningMethodHS256), any([]byte(w.secret))
	if claims["iss"] != nil {
		method, key = jwt.SigningMethodES256, w.signer
	}
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	check(t, err)
	return token
}
