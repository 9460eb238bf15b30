package weir.authz

import data.weir.topics

# A token may publish and subscribe under sites/SITE/SUB, from its claims site and sub.
allow if topics.covers(topics.fill("sites/{site}/{sub}/#", input.client.claims), input.topic)

# With the scope site:read, it may subscribe to all of its site.
allow if {
	input.action == "subscribe"
	"site:read" in token_scopes
	topics.covers(topics.fill("sites/{site}/#", input.client.claims), input.topic)
}

# Issuers write scopes as one string with spaces, or as a list.
token_scopes := split(input.client.claims.scope, " ") if is_string(input.client.claims.scope)

token_scopes := input.client.claims.scope if is_array(input.client.claims.scope)
