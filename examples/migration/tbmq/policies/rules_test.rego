package weir.authz_test

import data.weir.authz

pump := {"attributes": {"publish": "(?:pumps/[0-9]{2}/.*)|(?:alarms)"}}

may(action, topic) if authz.allow with input as {"action": action, "topic": topic, "client": pump}

test_any_rule_allows if {
	may("publish", "pumps/07/flow")
	may("publish", "alarms")
}

test_a_rule_must_match_the_whole_topic if {
	not may("publish", "alarms/fire")
	not may("publish", "old/pumps/07/flow")
}

test_no_rules_allow_nothing if not may("subscribe", "alarms")
