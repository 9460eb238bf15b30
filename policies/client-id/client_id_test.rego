package weir.client_id_test

import data.weir.authz

request(id, action, topic) := {"action": action, "topic": topic, "client": {"id": id}}

test_own_topics if {
	authz.allow with input as request("d1", "publish", "devices/d1/state")
	authz.allow with input as request("d1", "subscribe", "devices/d1/#")
}

test_other_topics if {
	not authz.allow with input as request("d1", "publish", "devices/d2/state")
	not authz.allow with input as request("d1", "subscribe", "devices/+/state")
}

test_no_id_widens_the_rule if {
	not authz.allow with input as request("+", "subscribe", "devices/+/#")
	not authz.allow with input as request("d1/state", "publish", "devices/d1/state")
}
