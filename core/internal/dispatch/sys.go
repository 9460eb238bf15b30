package dispatch

import "strings"

// SysRoot is the first level of the broker's own topics.
const SysRoot = "$SYS"

// UnderSys reports whether a filter can match one of those.
func UnderSys(filter string) bool { return strings.HasPrefix(filter, SysRoot+"/") }

// SysWanted reports whether any route has such a filter.
func (r *Routes) SysWanted() bool { return r.underSys.Load() > 0 }

func (r *Routes) countSys(route *Route, change int64) {
	if route != nil && UnderSys(route.Filter) {
		r.underSys.Add(change)
	}
}
