package weir.roles_test

import data.weir.authz

roles := {"writer": {"publish": ["notes/{identity}/#"]}, "reader": {"subscribe": ["notes/#"]}}

members := {"ann": ["writer"], "ben": ["writer", "reader"], "+": ["writer"], "cat": ["unknown"]}

allowed(name, action, topic) if {
	request := {"action": action, "topic": topic, "client": {"identity": name}}
	authz.allow with input as request with data.roles as roles with data.members as members
}

test_a_role_grants_its_topics_for_its_action if {
	allowed("ann", "publish", "notes/ann/1")
	not allowed("ann", "publish", "notes/ben/1")
	not allowed("ann", "subscribe", "notes/ann/1")
}

test_roles_add_up if {
	allowed("ben", "publish", "notes/ben/1")
	allowed("ben", "subscribe", "notes/+/1")
}

test_others_get_nothing if {
	every name in ["dan", "cat", "+"] {
		not allowed(name, "publish", "notes/dan/1")
	}
}
