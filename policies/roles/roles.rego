package weir.authz

import data.weir.topics

# A user may do what one of its roles in roles.yaml may.
allow if {
	some role in data.members[input.client.identity]
	some template in data.roles[role][input.action]
	topics.covers(topics.fill(template, input.client), input.topic)
}
