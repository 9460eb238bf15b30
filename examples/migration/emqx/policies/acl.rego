# This acl.conf, as a policy. In both, the first rule that applies decides.
#
#   {allow, {username, "dashboard"}, subscribe, ["$SYS/#"]}.
#   {allow, {'and', [{username, {re, "^backend-"}}, {ipaddr, "10.0.0.0/8"}]}, all, ["#"]}.
#   {deny, all, {publish, {retain, true}}, ["devices/+/events/#"]}.
#   {allow, all, all, ["devices/${username}/#"]}.
#   {deny, all}.
package weir.authz

import data.weir.topics

allow if {
	input.client.identity == "dashboard"
	input.action == "subscribe"
	topics.covers("$SYS/#", input.topic)
} else if {
	regex.match(`^backend-`, input.client.identity)
	net.cidr_contains("10.0.0.0/8", input.client.ip)
	topics.covers("#", input.topic)
} else := false if {
	input.action == "publish"
	input.retain
	topics.overlaps("devices/+/events/#", input.topic)
} else if {
	topics.covers(topics.fill("devices/{identity}/#", input.client), input.topic)
}
