package wasm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/weirmq/weir/plugins/host/internal/wasm/meter"
	"github.com/weirmq/weir/sdk"
)

const largestFile = 128 << 20

// module is a compiled guest, and what its instances share.
type module struct {
	limits
	host     sdk.Host
	runtime  wazero.Runtime
	cache    wazero.CompilationCache
	compiled wazero.CompiledModule
	encoding encoding
	// initRequest is encoded once, for every instance.
	initRequest []byte

	// memoryInUse is the bytes of all instances' memories.
	memoryInUse atomic.Int64
	cores       cores
}

// load returns when ctx ends, though the compiler cannot be interrupted.
func load(ctx context.Context, c Config, host sdk.Host) (*module, error) {
	l, err := c.limits()
	if err != nil {
		return nil, err
	}
	m := &module{limits: l, host: host, cores: newCores()}
	done := make(chan error)
	go func() {
		err := m.prepare(c)
		if err != nil {
			m.close()
		}
		select {
		case done <- err:
		case <-ctx.Done():
			m.close()
		}
	}()
	select {
	case err := <-done:
		return m, err
	case <-ctx.Done():
		return nil, fmt.Errorf("it was not compiled in time: %w", ctx.Err())
	}
}

func (m *module) prepare(c Config) error {
	binary, err := readModule(c.File, c.SHA256)
	if err != nil {
		return err
	}
	metered, err := meter.Add(binary)
	if err != nil {
		return err
	}
	if needed := int64(metered.Pages) * pageSize; needed > m.memory {
		return fmt.Errorf("the module starts with %s of memory, and the limit is %s; raise memory", size(needed), size(m.memory))
	}
	if err := m.compileWithCache(metered.Binary, c.CacheDir); err != nil {
		return fmt.Errorf("the module is not valid: %w; build it again", err)
	}
	if m.encoding, err = checkExports(m.compiled); err != nil {
		return err
	}
	offered, err := offerImports(m.runtime)
	if err != nil {
		return err
	}
	return checkImports(m.compiled, offered)
}

func readModule(path, checksum string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; build the module, or correct the path", fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file; name the .wasm file that the build writes")
	case info.Size() > largestFile:
		return nil, fmt.Errorf("it has %s, and a module may have %s; build it without debugging information", size(info.Size()), size(largestFile))
	}
	binary, err := os.ReadFile(path)
	if err != nil || checksum == "" {
		return binary, err
	}
	sum := sha256.Sum256(binary)
	if actual := hex.EncodeToString(sum[:]); !strings.EqualFold(actual, checksum) {
		return nil, fmt.Errorf("its SHA-256 is %s, not %.64s; if the change is meant, update sha256", actual, checksum)
	}
	return binary, nil
}

// compile leaves nothing open after an error.
func (m *module) compile(binary []byte, cacheDir string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the compiler failed: %v", cause)
		}
		if err != nil {
			m.close()
		}
	}()
	if err = m.openRuntime(cacheDir); err == nil {
		m.compiled, err = m.runtime.CompileModule(context.Background(), binary)
	}
	return err
}

// opening is there because wazero's constructors fill in a global variable, its
// version, without a lock.
var opening sync.Mutex

func (m *module) openRuntime(cacheDir string) (err error) {
	opening.Lock()
	defer opening.Unlock()
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExtendedConst).
		WithDebugInfoEnabled(false)
	if cacheDir != "" {
		if m.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return err
		}
		config = config.WithCompilationCache(m.cache)
	}
	m.runtime = wazero.NewRuntimeWithConfig(context.Background(), config)
	return nil
}

// close follows the end of every instance.
func (m *module) close() {
	if m.runtime != nil {
		_ = m.runtime.Close(context.Background()) // it holds only memory
	}
	if m.cache != nil {
		_ = m.cache.Close(context.Background())
	}
	m.runtime, m.cache = nil, nil
}

func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%dKiB", bytes>>10)
	}
	return fmt.Sprintf("%gMiB", float64(10*bytes>>20)/10)
}
