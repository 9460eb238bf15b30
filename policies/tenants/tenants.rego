package weir.authz

import data.weir.topics

# A client's tenant is its attribute tenant, or else its token's claim of that name.
stated_tenant := object.get(input.client.attributes, "tenant", object.get(input.client.claims, "tenant", null))

tenant := topics.level(stated_tenant)

within_tenant if topics.covers(concat("/", [tenant, "#"]), input.topic)

# The rules in tenants/NAME/ decide for that tenant's clients, under NAME/ only.
allow if {
	within_tenant
	data.tenants[tenant].allow == true
	object.get(data.tenants[tenant], "deny", false) in {false, set()}
}

# No other rule can let a tenant's client out either.
deny contains "the topic is outside the client's tenant" if {
	stated_tenant != null
	not within_tenant
}
