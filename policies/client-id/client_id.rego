package weir.authz

import data.weir.topics

# Each client may publish and subscribe under devices/ITS_ID.
allow if topics.covers(topics.fill("devices/{id}/#", input.client), input.topic)
