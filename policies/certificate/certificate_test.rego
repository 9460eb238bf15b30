package weir.certificate_test

import data.weir.authz

request(cn, authority, topic) := {"action": "subscribe", "topic": topic, "client": {"cert": {
	"cn": cn,
	"issuers": [{"cn": "Line 4", "fingerprint": "04"}, {"cn": authority, "fingerprint": "ca"}],
}}}

test_a_device_has_its_own_topics if {
	authz.allow with input as request("d1", "Device CA", "devices/d1/#")
	not authz.allow with input as request("d1", "Device CA", "devices/d2/#")
	not authz.allow with input as request("+", "Device CA", "devices/+/#")
}

test_a_service_has_every_device if {
	authz.allow with input as request("billing", "Service CA", "devices/#")
	not authz.allow with input as request("billing", "Service CA", "#")
}

test_other_certificates_get_nothing if {
	not authz.allow with input as request("d1", "Other CA", "devices/d1/#")
	not authz.allow with input as request("Service CA", "Other CA", "devices/#")
}
