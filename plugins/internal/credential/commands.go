package credential

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/weirmq/weir/plugins/internal/answer"
	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/sdk"
)

const (
	defaultPage = 100
	longestPage = 1000
)

const (
	nameSchema  = `"username":{"type":"string"},"client_id":{"type":"string"}`
	entrySchema = `{"type":"object","additionalProperties":false,"properties":{` + nameSchema +
		`,"password":{"type":"string","writeOnly":true},"password_hash":{"type":"string","writeOnly":true},"grant":{"type":"object"}}}`
	lookupSchema = `{"type":"object","additionalProperties":false,"properties":{` + nameSchema + `}}`
	listSchema   = `{"type":"object","additionalProperties":false,"properties":{"prefix":{"type":"string"},"after":{"type":"string"},"limit":{"type":"integer","minimum":1,"maximum":1000}}}`
	importSchema = `{"type":"object","additionalProperties":false,"required":["credentials"],"properties":{"credentials":{"type":"array","maxItems":10000,"items":` + entrySchema + `}}}`
)

// Declare returns the hooks and commands of an extension that uses s. A file can
// only be read.
func (s *Store) Declare() *sdk.InitResponse {
	commands := []*sdk.CommandInfo{
		{Name: "list", Summary: "List a page of credentials, without their passwords", ReadOnly: true, InputSchema: listSchema},
		{Name: "get", Summary: "Show one credential, without its password", ReadOnly: true, InputSchema: lookupSchema},
	}
	if s.config.File == nil {
		commands = append(commands,
			&sdk.CommandInfo{Name: "put", Summary: "Add a credential, or change its password or grant", InputSchema: entrySchema},
			&sdk.CommandInfo{Name: "delete", Summary: "Remove a credential", InputSchema: lookupSchema},
			&sdk.CommandInfo{Name: "import", Summary: "Put many credentials: all of them or none", InputSchema: importSchema})
	}
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE, sdk.Hook_COMMAND}, Commands: commands}
}

// problem is a mistake in a command's input, as against a failure of the storage.
type problem struct{ error }

// Command answers the commands that Declare lists.
func (s *Store) Command(ctx context.Context, r *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	switch editable := s.config.File == nil; {
	case r.Name == "list":
		return run(ctx, r, s.listCommand)
	case r.Name == "get":
		return run(ctx, r, s.getCommand)
	case r.Name == "put" && editable:
		return run(ctx, r, s.putCommand)
	case r.Name == "delete" && editable:
		return run(ctx, r, s.deleteCommand)
	case r.Name == "import" && editable:
		return run(ctx, r, s.importCommand)
	}
	return answer.Command(nil, fmt.Errorf("there is no command %.100q here; a file is edited with `weir passwd`", r.Name))
}

func run[I any](ctx context.Context, r *sdk.CommandRequest, command func(context.Context, I) (any, error)) (*sdk.CommandResponse, error) {
	var input I
	if err := grant.Decode([]byte(r.Input), &input); err != nil {
		return answer.Command(nil, err)
	}
	output, err := command(ctx, input)
	if _, mistake := errors.AsType[problem](err); err != nil && !mistake {
		return nil, err
	}
	return answer.Command(output, err)
}

// shown is a credential as operators see it.
type shown struct {
	Name
	// Scheme is the kind of the hash, such as "scram" or "bcrypt".
	Scheme string      `json:"scheme"`
	Grant  grant.Terms `json:"grant,omitzero"`
}

func show(c *Credential) shown {
	scheme, _, _ := strings.Cut(strings.TrimPrefix(c.Hash, "$"), "$")
	names := map[string]string{"6": "sha512", "7": "sha512-pbkdf2", "2a": "bcrypt", "2b": "bcrypt", "2y": "bcrypt"}
	return shown{c.Name, cmp.Or(names[scheme], scheme), c.Grant}
}

type listInput struct {
	Prefix string `json:"prefix"`
	After  string `json:"after"`
	Limit  int    `json:"limit"`
}

func (s *Store) listCommand(ctx context.Context, input listInput) (any, error) {
	if input.Limit < 0 || input.Limit > longestPage {
		return nil, problem{fmt.Errorf("limit: must be from 1 to %d", longestPage)}
	}
	var after Name
	if cursor, err := base64.RawURLEncoding.DecodeString(input.After); input.After != "" && (err != nil || json.Unmarshal(cursor, &after) != nil) {
		return nil, problem{errors.New(`after: must be the "next" of an earlier page`)}
	}
	page, more, err := s.source.list(ctx, input.Prefix, after, cmp.Or(input.Limit, defaultPage))
	output := struct {
		Credentials []shown `json:"credentials"`
		Next        string  `json:"next,omitempty"`
	}{Credentials: []shown{}}
	for _, c := range page {
		output.Credentials = append(output.Credentials, show(c))
	}
	if more {
		output.Next = base64.RawURLEncoding.EncodeToString(encode(page[len(page)-1].Name))
	}
	return output, err
}

func (s *Store) getCommand(ctx context.Context, name Name) (any, error) {
	if err := name.Check(); err != nil {
		return nil, problem{err}
	}
	c, err := s.source.get(ctx, name)
	if c == nil {
		return nil, cmp.Or[error](err, problem{fmt.Errorf("there is no %v", name)})
	}
	return show(c), nil
}

func (s *Store) deleteCommand(ctx context.Context, name Name) (any, error) {
	if err := name.Check(); err != nil {
		return nil, problem{err}
	}
	defer s.forgetDecoys()
	return name, s.space.edit(ctx, func() error {
		// An entry that cannot be read can still be deleted.
		if c, err := s.space.get(ctx, name); c == nil && err == nil {
			return problem{fmt.Errorf("there is no %v", name)}
		}
		return s.space.delete(ctx, name)
	})
}
