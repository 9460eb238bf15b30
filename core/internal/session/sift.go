package session

import (
	"slices"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// SiftStoredSubscriptions is ListStoredSubscriptions for a filter that few pass. It
// reads all the keys of the Routes space in their own order, which takes a thirtieth
// of the time that it takes to seek them in the order of client IDs.
func SiftStoredSubscriptions(scan Scanner, span control.Span, filter control.SubscriptionFilter) (control.Stretch[control.Subscription], error) {
	w := newSubscriptionWalk(span, filter)
	var (
		clientIDs []string
		more      bool
		owners    []dispatch.RouteRecord
	)
	err := scan(storage.Routes, func(keys storage.Iterator) { clientIDs, more = w.firstSubscribers(keys) })
	if err == nil {
		// A record may have outlasted its session, so only the session's own count.
		err = scan(storage.Sessions, func(keys storage.Iterator) {
			for _, clientID := range clientIDs {
				eachStored(keys, clientID, "", func(s control.Session, mailbox storage.Mailbox) bool {
					if s.ClientID == clientID {
						owners = append(owners, dispatch.RouteRecord{ClientID: clientID, Target: mailbox})
					}
					return false
				})
			}
		})
	}
	if err == nil {
		err = w.visitOwners(scan, owners)
	}
	if more && w.Stretch.Through == "" {
		w.Stretch.Through = clientIDs[len(clientIDs)-1] + "\x01" // beyond all of its keys
	}
	return w.Stretch, err
}

// firstSubscribers returns the lowest client IDs that have a subscription to pick:
// enough for a page, although the first may have none left.
func (w *subscriptionWalk) firstSubscribers(keys storage.Iterator) (clientIDs []string, more bool) {
	first, enough := w.first(), w.Limit+1
	trim := func() {
		slices.Sort(clientIDs)
		if clientIDs = slices.Compact(clientIDs); len(clientIDs) > enough {
			clientIDs, more = clientIDs[:enough], true
		}
	}
	const idSize = len(storage.MailboxID{})
	for ok := keys.Seek(""); ok; ok = keys.Next() {
		key := keys.Key()
		if len(key) <= idSize || !w.picks(string(key[idSize:])) {
			continue
		}
		record, err := dispatch.ParseRoute("", keys.Value())
		if err != nil || record.Node != 0 || record.ClientID < first || w.beyond(record.ClientID) {
			continue
		}
		if clientIDs = append(clientIDs, record.ClientID); len(clientIDs) == 4*enough {
			trim()
		}
	}
	trim()
	return clientIDs, more
}
