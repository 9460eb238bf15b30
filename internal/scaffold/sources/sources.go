// Package sources takes the files that the root package embeds, so that the latter
// need not export them.
package sources

import "embed"

// Files has the SDKs and the example authenticators, at their paths in this
// repository. It is empty unless the root package is imported.
var Files embed.FS
