package redis

import (
	"crypto/sha1"
	"embed"
	"encoding/hex"
	"fmt"

	"github.com/weirmq/weir/core/internal/storage"
)

//go:embed lua
var sources embed.FS

// When Redis is out of memory it refuses only appendScript.
var (
	appendScript = newScript("", "mailbox", "removal", "append")
	saveScript   = newScript("allow-oom", "mailbox", "removal", "save")
	shedScript   = newScript("allow-oom", "mailbox", "removal", "shed")
	deleteScript = newScript("allow-oom", "mailbox", "removal", "delete")
	loadScript   = newScript("allow-oom", "mailbox", "load")
	readScript   = newScript("no-writes", "mailbox", "read")
	touchScript  = newScript("allow-oom", "touch")
)

type script struct{ source, digest string }

func newScript(flags string, parts ...string) *script {
	source := fmt.Sprintf("#!lua flags=%s\nlocal FORMAT = %d\n", flags, storage.Format)
	for _, part := range append([]string{"bucket"}, parts...) {
		text, err := sources.ReadFile("lua/" + part + ".lua")
		if err != nil {
			panic(err)
		}
		source += string(text)
	}
	digest := sha1.Sum([]byte(source))
	return &script{source, hex.EncodeToString(digest[:])}
}
