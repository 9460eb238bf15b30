package tenants.acme

import data.weir.topics

# Each of this tenant's clients may publish under its own name, and read the others.
allow if topics.covers(topics.fill("acme/{identity}/#", input.client), input.topic)

allow if input.action == "subscribe"
