# METADATA
# description: |
#   Sparkplug B's topics. An edge node's credential has the attributes group and
#   node, and a host application's the attribute host.
package weir.authz

import data.weir.topics

sparkplug_edge := {
	"publish": [
		"spBv1.0/{group}/NBIRTH/{node}",
		"spBv1.0/{group}/NDATA/{node}",
		"spBv1.0/{group}/NDEATH/{node}",
		"spBv1.0/{group}/DBIRTH/{node}/+",
		"spBv1.0/{group}/DDATA/{node}/+",
		"spBv1.0/{group}/DDEATH/{node}/+",
	],
	"subscribe": ["spBv1.0/{group}/+/{node}/#", "spBv1.0/STATE/+"],
}

sparkplug_host := {
	"publish": ["spBv1.0/STATE/{host}", "spBv1.0/+/NCMD/+", "spBv1.0/+/DCMD/+/+"],
	"subscribe": ["spBv1.0/#"],
}

sparkplug_role := sparkplug_host if {
	input.client.attributes.host
} else := sparkplug_edge if {
	input.client.attributes.node
}

allow if {
	some template in sparkplug_role[input.action]
	topics.covers(topics.fill(template, input.client.attributes), input.topic)
}

# A retained birth would outlive its node, and a retained command would be obeyed at each start.
deny contains "in Sparkplug only STATE is retained" if {
	input.retain
	topics.matches("spBv1.0/+/+/+/#", input.topic)
}
