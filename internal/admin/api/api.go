// Package api is the REST API under /api/v1. Each route is declared once, and the
// OpenAPI document and the commands of `weir ctl` both follow from that. It sees
// the broker only through package control.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/observe"
)

// Prefix starts the path of every route.
const Prefix = "/api/v1"

// Config is what the API serves.
type Config struct {
	Broker  control.Broker
	Monitor *observe.Monitor
	// Listeners do not change while the broker runs.
	Listeners []Listener
	// Token has every right, and works while storage is down.
	Token string
	// LinkCode, if set, is that of a link that logs in as Token.
	LinkCode string
	Version  string
	Log      *slog.Logger
}

// api holds the routes. Its Broker is nil if it is built only to be described.
type api struct {
	Config
	mux      *http.ServeMux
	routes   huma.API
	attempts *attempts
	audit    auditTrail
	// naming keeps two requests to this node from making tokens of one name.
	naming sync.Mutex
	// rootLogins outlast an outage of storage, as their token does.
	rootLogins, links *lru.Cache[string, standIn]
	askForLink        func(context.Context, string, ...string) (gathered[*standIn], error)
}

// New returns the handler for every path under Prefix.
func New(c Config) http.Handler { return build(c) }

// Describe returns the OpenAPI document.
func Describe(version string) *huma.OpenAPI { return build(Config{Version: version}).routes.OpenAPI() }

func build(c Config) *api {
	a := &api{Config: c, mux: http.NewServeMux(), attempts: newAttempts(), rootLogins: newStandIns(), links: newStandIns()}
	settings := huma.DefaultConfig("Weir", c.Version)
	settings.OpenAPIPath, settings.DocsPath, settings.SchemasPath, settings.CreateHooks = Prefix+"/openapi", "", "", nil
	settings.RejectUnknownQueryParameters = true
	settings.Transformers = append(settings.Transformers, withoutValues)
	settings.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	settings.Security = []map[string][]string{{"token": {}}}
	a.routes = humago.New(a.mux, settings)
	a.routes.UseMiddleware(a.guardChanges, a.checkQuery)

	a.addRetained()
	a.addPublish()
	a.addCredentials()
	a.addPolicies()
	a.addKafka()
	a.addBackup()
	a.addExtensions()
	a.addIntegrations()
	a.addSessions()
	a.addSubscriptions()
	a.addBlocked()
	a.addUnauthorized()
	a.addNodes()
	a.addListeners()
	a.addStats()
	a.addHistory()
	a.addDrops()
	a.addTrace()
	a.addProfiles()
	a.addTokens()
	a.addLogins()
	a.addAudit()
	return a
}
