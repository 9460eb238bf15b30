package api

import (
	"fmt"
	"net/http"
	"net/http/pprof"
	"strconv"
)

const longestProfile = 300 // seconds

// addProfiles serves Go's profiles, but not the command line. They are for Go's own
// tools, so the OpenAPI document does not list them.
func (a *api) addProfiles() {
	for name, serve := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "trace": pprof.Trace} {
		a.mux.Handle("GET "+Prefix+"/debug/pprof/"+name, http.StripPrefix(Prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			text := r.FormValue("seconds")
			seconds, err := strconv.Atoi(text)
			switch {
			case callerOf(r.Context()).role != roleAdmin:
				Refuse(w, http.StatusForbidden, readOnlyRefusal+", and a profile slows the broker")
			case text != "" && (err != nil || seconds < 1 || seconds > longestProfile):
				Refuse(w, http.StatusUnprocessableEntity, fmt.Sprintf("query.seconds: write a whole number from 1 to %d", longestProfile))
			default:
				serve(w, r)
			}
		})))
	}
}
