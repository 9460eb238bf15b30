package weir.jwt_claim_test

import data.weir.authz

request(claims, action, topic) := {"action": action, "topic": topic, "client": {"claims": claims}}

test_own_topics if {
	authz.allow with input as request({"site": "north", "sub": "d1"}, "publish", "sites/north/d1/state")
	authz.allow with input as request({"site": 7, "sub": 1001}, "publish", "sites/7/1001/state")
	not authz.allow with input as request({"site": "north", "sub": "d1"}, "subscribe", "sites/north/#")
}

test_the_scope_reads_the_site if {
	every scope in ["openid site:read", ["site:read"]] {
		claims := {"site": "north", "scope": scope}
		authz.allow with input as request(claims, "subscribe", "sites/north/#")
		not authz.allow with input as request(claims, "subscribe", "sites/south/#")
		not authz.allow with input as request(claims, "publish", "sites/north/d1/state")
	}
}

test_no_claim_widens_the_rule if {
	not authz.allow with input as request({"site": "+", "scope": "site:read"}, "subscribe", "sites/+/#")
	not authz.allow with input as request({"sub": "d1"}, "publish", "sites//d1/state")
}
