package weir.authz

import data.weir.topics

# Each user may publish and subscribe under users/NAME. The identity is the user
# name, unless the authenticator knows better.
allow if topics.covers(topics.fill("users/{identity}/#", input.client), input.topic)

# Every user may read the announcements.
allow if {
	input.action == "subscribe"
	input.client.identity != ""
	topics.covers("announcements/#", input.topic)
}
