package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirmq/weir/internal/control"
)

const longestCredentialName = 1024

// aboutGrant matches a refusal that starts with the grant, or has it after the quoted name.
var aboutGrant = regexp.MustCompile(`(^|[^\\]": )(a )?grant\b`)

// Keeper is embedded in the input of each route for credentials.
type Keeper struct {
	Extension string `query:"extension" maxLength:"1000" doc:"The basic or scram extension. Needed only if there are several."`
}

// CredentialName says whom a credential is for: a user, a client ID, or that user with that client ID.
type CredentialName struct {
	Username string `json:"username,omitempty" query:"username" maxLength:"1024" doc:"The user name, if it is for one."`
	ClientID string `json:"client_id,omitempty" query:"client_id" maxLength:"1024" doc:"The client ID, if it is for only one."`
}

type byCredential struct {
	Keeper
	CredentialName
}

// credential has no field that a password or its hash could reach.
type credential struct {
	CredentialName
	Scheme string         `json:"scheme" doc:"The kind of its hash."`
	Grant  map[string]any `json:"grant,omitempty" doc:"What its clients may do."`
}

type credentialChange struct {
	CredentialName
	Password *string         `json:"password,omitempty" maxLength:"65535" writeOnly:"true" doc:"The password, which is stored as a hash."`
	Hash     *string         `json:"password_hash,omitempty" maxLength:"1024" writeOnly:"true" doc:"In place of the password."`
	Grant    json.RawMessage `json:"grant,omitempty" doc:"What its clients may do: an object of up to 64 KiB."`
}

func (a *api) addCredentials() {
	answer(a, route{
		At: "GET /credentials", Command: "credentials list", Summary: "List credentials, without their passwords",
		Columns: "username client_id scheme grant",
	}, a.listCredentials)
	answer(a, route{At: "GET /credentials/entry", Command: "credentials get", Summary: "Show one credential, without its password"},
		func(ctx context.Context, in *byCredential) (c credential, err error) {
			return c, a.askAbout(ctx, in, "get", &c)
		})
	answer(a, route{At: "PUT /credentials/entry", Command: "credentials put", Summary: "Add a credential, or change the parts of it that are given"}, a.putCredential)
	act(a, route{At: "DELETE /credentials/entry", Command: "credentials delete", Summary: "Delete a credential; its clients stay connected"},
		func(ctx context.Context, in *byCredential) error {
			callerOf(ctx).detail = in.describe()
			return a.askAbout(ctx, in, "delete", &none{})
		})
	answer(a, route{
		At: "POST /credentials/import", Command: "credentials import", Summary: "Put the credentials of a CSV file: all of them or none",
		Raw: true, BodySize: largestCommand,
	}, a.importCredentials)
}

func (n CredentialName) describe() string {
	return fmt.Sprintf("user %.200q, client ID %.200q", n.Username, n.ClientID)
}

func (a *api) listCredentials(ctx context.Context, in *struct {
	Keeper
	Paging
	Prefix string `query:"prefix" maxLength:"1024" doc:"Only the user names that start with this."`
},
) (page[credential], error) {
	var found struct {
		Credentials []credential
		Next        string
	}
	err := a.askKeeper(ctx, in.Keeper, "list", map[string]any{"prefix": in.Prefix, "after": in.Cursor, "limit": in.Limit}, &found)
	if errors.As(err, new(control.Refusal)) {
		err = badCursor()
	}
	return pageOf(found.Credentials, found.Next, same), err
}

// check refuses a name before the extension can, so that what the extension refuses is the rest.
func (n CredentialName) check(part string) error {
	unfit := func(name string) bool {
		return len(name) > longestCredentialName || !utf8.ValidString(name) || strings.Contains(name, "\x00")
	}
	const why = "it must be up to 1,024 bytes of UTF-8, without a zero byte"
	switch {
	case n == CredentialName{}:
		return badField(part+".username", "a credential needs a user name, a client ID or both")
	case unfit(n.Username):
		return badField(part+".username", why)
	case unfit(n.ClientID):
		return badField(part+".client_id", why)
	}
	return nil
}

// askAbout calls a command that takes only a name, and so refuses only one that it does not have.
func (a *api) askAbout(ctx context.Context, in *byCredential, command string, output any) error {
	if err := in.check("query"); err != nil {
		return err
	}
	err := a.askKeeper(ctx, in.Keeper, command, in.CredentialName, output)
	if errors.As(err, new(control.Refusal)) {
		return huma.Error404NotFound(err.Error())
	}
	return err
}

func (a *api) putCredential(ctx context.Context, in *struct {
	Keeper
	Body credentialChange
},
) (c credential, err error) {
	callerOf(ctx).detail = in.Body.describe()
	if err := in.Body.check("body"); err != nil {
		return c, err
	}
	err = a.askKeeper(ctx, in.Keeper, "put", in.Body, &c)
	switch {
	case err != nil && aboutGrant.MatchString(err.Error()):
		return c, blame("body.grant", err)
	case in.Body.Hash != nil:
		return c, blame("body.password_hash", err)
	}
	return c, blame("body.password", err)
}

// askKeeper calls a command of the extension that keeps credentials.
func (a *api) askKeeper(ctx context.Context, k Keeper, command string, input, output any) error {
	keepers := slices.DeleteFunc(a.Broker.Extensions(), func(e control.Extension) bool {
		return k.Extension != "" && e.Name != k.Extension || !keepsCredentials(e)
	})
	switch {
	case len(keepers) == 0 && k.Extension != "":
		return fmt.Errorf("a basic or scram extension named %.100q: %w", k.Extension, control.ErrNotFound)
	case len(keepers) == 0:
		return huma.Error404NotFound("no extension keeps credentials; configure one with `use: basic` or `use: scram`")
	case len(keepers) > 1:
		names := pageOf(keepers, "", func(e control.Extension) string { return e.Name }).Items
		return badField("query.extension", "name one of: "+strings.Join(names, ", "))
	case !slices.ContainsFunc(keepers[0].Commands, func(c control.Command) bool { return c.Name == command }):
		return control.Conflict(fmt.Sprintf("extension %q reads its credentials from a file; edit that with `weir passwd`", keepers[0].Name))
	}
	return a.askExtension(ctx, keepers[0].Name, command, input, output)
}

func keepsCredentials(e control.Extension) bool {
	return slices.ContainsFunc(e.Commands, func(c control.Command) bool {
		return c.Name == "get" && c.ReadOnly && strings.Contains(c.InputSchema, `"username"`) && strings.Contains(c.InputSchema, `"client_id"`)
	})
}

// askExtension keeps a route that only reads from a command that does more.
func (a *api) askExtension(ctx context.Context, name, command string, input, output any) error {
	e, _ := a.findExtension(name) // Command says if there is none
	if slices.ContainsFunc(e.Commands, func(c control.Command) bool { return c.Name == command && !c.ReadOnly }) {
		if err := callerOf(ctx).mayChange(); err != nil {
			return err
		}
	}
	question, err := json.Marshal(input)
	if err != nil {
		return err
	}
	reply, err := a.Broker.Command(ctx, name, command, string(question))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(reply), output)
}
