// Package policies holds Weir's ready Rego policies and their helper library.
package policies

import "embed"

// Files has a folder for each ready policy, with its tests and data, and the
// folder "library", which every policy may import as data.weir.topics.
//
//go:embed */*
var Files embed.FS
