package weir.username_test

import data.weir.authz

request(name, action, topic) := {"action": action, "topic": topic, "client": {"identity": name}}

test_own_topics if {
	authz.allow with input as request("alice", "publish", "users/alice/inbox")
	not authz.allow with input as request("alice", "publish", "users/bob/inbox")
	not authz.allow with input as request("+", "subscribe", "users/+/inbox")
}

test_announcements_are_read_only if {
	authz.allow with input as request("alice", "subscribe", "announcements/#")
	not authz.allow with input as request("alice", "publish", "announcements/today")
}

test_a_client_without_a_name_gets_nothing if {
	not authz.allow with input as request("", "publish", "users//inbox")
	not authz.allow with input as request("", "subscribe", "announcements/#")
}
