package weir.authz_test

import data.weir.authz

may(identity, ip, request) if {
	authz.allow with input as object.union(request, {"client": {"identity": identity, "ip": ip}})
}

retained_event := {"action": "publish", "topic": "devices/pump/events/start", "retain": true}

test_only_the_dashboard_reads_sys if {
	may("dashboard", "192.0.2.7", {"action": "subscribe", "topic": "$SYS/#"})
	not may("backend-1", "10.0.0.7", {"action": "subscribe", "topic": "$SYS/#"})
}

test_a_backend_must_be_on_its_network if {
	may("backend-1", "10.0.0.7", {"action": "subscribe", "topic": "devices/#"})
	not may("backend-1", "192.0.2.7", {"action": "subscribe", "topic": "devices/#"})
}

test_the_first_rule_decides if {
	may("backend-1", "10.0.0.7", retained_event)
	not may("pump", "10.0.0.7", retained_event)
}

test_a_device_has_its_own_topics if {
	may("pump", "192.0.2.7", object.union(retained_event, {"retain": false}))
	not may("fan", "192.0.2.7", object.union(retained_event, {"retain": false}))
}
