# METADATA
# description: Decides as Mosquitto does by an ACL file, whose lines are in mosquitto.json.
package weir.authz

import data.weir.topics

# Every subscription is granted, and receives only what the client may read.
allow if input.action == "subscribe"

# A client's own lines come before the patterns, and in each a deny comes first.
allow if {
	input.action == "publish"
	acl_covered(acl_own("write"), input.topic)
}

allow if {
	input.action == "publish"
	acl_covered(acl_pattern_grants("write"), input.topic)
	not acl_covered(acl_pattern_denials, input.topic)
}

deny contains "a deny line of the ACL has the topic" if {
	input.action == "publish"
	acl_covered(acl_own("deny"), input.topic)
}

narrow := {"allow": (acl_own("read") | acl_pattern_reads), "deny": (acl_own("deny") | acl_pattern_cuts)}

acl_own(access) := {filter | some filter in data.mosquitto.users[input.client.identity][access]} if {
	input.client.identity != ""
} else := {filter | some filter in data.mosquitto.anonymous[access]}

acl_covered(filters, topic) if {
	some filter in filters
	topics.covers(filter, topic)
}

acl_fill(pattern) := strings.replace_n({"%c": input.client.id, "%u": input.client.identity}, pattern) if {
	[contains(pattern, "%u"), input.client.identity] != [true, ""]
}

# A name that would add a wildcard, a level or a leading "$" gets nothing by it.
acl_pattern_grants(access) := {filter |
	not regex.match(`[+#]`, concat("", [input.client.id, input.client.identity]))
	some pattern in data.mosquitto.patterns[access]
	filter := acl_fill(pattern)
	strings.count(filter, "/") == strings.count(pattern, "/")
	startswith(filter, "$") == startswith(pattern, "$")
}

acl_pattern_denials contains acl_fill(pattern) if some pattern in data.mosquitto.patterns.deny

# The patterns that add something to this subscription.
acl_pattern_reads contains filter if {
	not acl_covered(acl_own("read"), input.topic)
	some filter in acl_pattern_grants("read")
	topics.overlaps(filter, input.topic)
	not acl_covered(acl_own("read") | acl_pattern_denials, filter)
}

# The deny patterns that take something from those.
acl_pattern_cuts contains denial if {
	some denial in acl_pattern_denials
	not acl_covered(acl_own("read"), denial)
	some filter in acl_pattern_reads
	topics.overlaps(denial, filter)
}
