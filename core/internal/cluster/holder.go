package cluster

import (
	"context"

	"github.com/weirmq/weir/core/internal/storage"
)

// Holder names another live node that has a claim on a name, or returns "".
func (c *Claims) Holder(ctx context.Context, name string) (holder string, err error) {
	if err := c.env.CatchUp(ctx, storage.Claims); err != nil {
		return "", err
	}
	others := c.members.others()
	err = c.env.Each(ctx, storage.Claims, name+"\x00", func(key, _ []byte) {
		if of, node, _ := parseClaimKey(string(key)); of == name && others[node] != "" {
			holder = others[node]
		}
	})
	return holder, err
}
