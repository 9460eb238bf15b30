package wasm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/guest"
)

func TestRejectsNameTheCauseAndTheFix(t *testing.T) {
	for _, reject := range guest.Rejects() {
		t.Run(reject.Name, func(t *testing.T) {
			_, err := tryStart(t, reject.Binary, Config{CPUTime: time.Millisecond})
			expectError(t, err, "guest.wasm", reject.Cause, reject.Fix)
		})
	}
}

func TestConfigurationIsChecked(t *testing.T) {
	binary := guest.Authenticator().Binary()
	sum := sha256.Sum256(binary)
	for want, c := range map[string]Config{
		"between 64KiB and 4GiB":          {Memory: 64},
		"cpu_time is -1s":                 {CPUTime: -time.Second},
		"instances is -1":                 {Instances: -1},
		"correct the path":                {File: filepath.Join(t.TempDir(), "none.wasm")},
		"it is not a file":                {File: t.TempDir()},
		fmt.Sprintf("is %x, not 00", sum): {SHA256: "00"},
	} {
		_, err := tryStart(t, binary, c)
		expectError(t, err, want)
	}
	start(t, guest.Authenticator(), Config{SHA256: fmt.Sprintf("%X", sum)}).expectAllow(t, nil)
}

func glob(t *testing.T, pattern ...string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(pattern...))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestACacheThatFailsCostsOnlyTime(t *testing.T) {
	const warning = "without its cache"
	c := Config{CacheDir: t.TempDir()}
	start(t, guest.Authenticator(), c).expectLogged(t, warning, 0)
	files := glob(t, c.CacheDir, "*", "*", "*")
	if len(files) == 0 {
		t.Skip("wazero has no compiler for this machine")
	}
	start(t, guest.Authenticator(), c).expectAllow(t, nil)

	whole, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	// The first function's place follows a magic word, a version and a count.
	misplaced := slices.Clone(whole)
	misplaced[len("WAZEVO")+1+int(whole[len("WAZEVO")])+4] ^= 4
	for _, damaged := range [][]byte{whole[:100], misplaced} {
		if err := os.WriteFile(files[0], damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		start(t, guest.Authenticator(), c).expectAllow(t, nil)
		if now, _ := os.ReadFile(files[0]); len(now) != len(whole) || slices.Equal(now, damaged) {
			t.Error("a damaged file was not compiled anew")
		}
	}
	l := start(t, guest.Authenticator(), Config{CacheDir: filepath.Join(guest.Save(t, nil), "below-a-file")})
	l.expectAllow(t, nil)
	l.expectLogged(t, warning, 1)
}

func TestTheCacheKeepsTheLastModules(t *testing.T) {
	dir := t.TempDir()
	names := []string{"of-another-program"}
	for n := range cachedModules {
		names = append(names, fmt.Sprintf("module-%032x", n))
	}
	for age, name := range names {
		path := filepath.Join(dir, name)
		if os.Mkdir(path, 0o700) != nil || os.Chtimes(path, time.Time{}, time.Unix(int64(age), 0)) != nil {
			t.Fatal("cannot make", path)
		}
	}
	start(t, guest.Authenticator(), Config{CacheDir: dir})
	if left := glob(t, dir, "*"); len(left) != len(names) || len(glob(t, dir, names[1])) > 0 {
		t.Errorf("left: %v", left)
	}
}
