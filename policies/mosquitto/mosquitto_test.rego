package weir.mosquitto_test

import data.weir.authz

acl := {
	"anonymous": {"write": ["guests/#"]},
	"users": {"alice": {"read": ["news/#"], "write": ["news/#", "in/a/lock"], "deny": ["news/draft"]}},
	"patterns": {"read": ["in/%c/#"], "write": ["in/%c/#", "%u/out"], "deny": ["in/%c/lock"]},
}

may_publish(id, name, topic) if {
	request := {"action": "publish", "topic": topic, "client": {"id": id, "identity": name}}
	authz.allow with input as request with data.mosquitto as acl
	count(authz.deny) == 0 with input as request with data.mosquitto as acl
}

test_the_first_lines_are_for_clients_without_a_name if {
	may_publish("a", "", "guests/1")
	not may_publish("a", "bob", "guests/1")
	not may_publish("a", "", "/out")
}

test_own_lines_come_before_patterns if {
	may_publish("a", "alice", "in/a/lock")
	not may_publish("a", "bob", "in/a/lock")
	not may_publish("a", "alice", "news/draft")
}

test_no_name_widens_a_pattern if {
	may_publish("a", "bob", "bob/out")
	not may_publish("+", "bob", "in/a/1")
	not may_publish("a/1", "bob", "in/a/1")
	not may_publish("a", "$SYS", "$SYS/out")
}

test_a_subscription_is_narrowed if {
	request := {"action": "subscribe", "topic": "#", "client": {"id": "a", "identity": "alice"}}
	narrow := authz.narrow with input as request with data.mosquitto as acl
	narrow == {"allow": {"news/#", "in/a/#"}, "deny": {"news/draft", "in/a/lock"}}
}
