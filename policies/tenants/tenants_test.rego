package weir.tenants_test

import data.weir.authz

rules := {
	"greedy": {"allow": true},
	"modest": {"allow": false},
	"careful": {"allow": true, "deny": {"not today"}},
}

request(tenant, topic) := {
	"action": "subscribe",
	"topic": topic,
	"client": {"attributes": {}, "claims": {"tenant": tenant}},
}

allowed(tenant, topic) if {
	authz.allow with input as request(tenant, topic) with data.tenants as rules
}

test_a_tenant_decides_within_its_prefix if {
	allowed("greedy", "greedy/#")
	not allowed("modest", "modest/#")
	not allowed("careful", "careful/#")
	not allowed("unknown", "unknown/#")
}

test_a_tenant_grants_nothing_outside_its_prefix if {
	every topic in ["#", "+/a", "modest/a", "greedy2/a", "/greedy", "$SYS/#"] {
		not allowed("greedy", topic)
		count(authz.deny) == 1 with input as request("greedy", topic)
	}
}

test_a_tenant_that_is_no_plain_name_is_denied if {
	every tenant in ["+", "#", "", "greedy/a", false, ["greedy"]] {
		count(authz.deny) == 1 with input as request(tenant, "greedy/a")
	}
}

test_the_attribute_comes_before_the_claim if {
	authz.tenant == "a" with input.client as {"attributes": {"tenant": "a"}, "claims": {"tenant": "b"}}
}
