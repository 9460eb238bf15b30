// Defaults prints the broker's default limits. It builds only as part of core.
package main

import (
	"fmt"

	"github.com/weirmq/weir/core/internal/limits"
)

func main() { fmt.Printf("%+v", limits.WithDefaults(limits.Limits{})) }
