package weir.authz

import data.weir.topics

# A certificate from the device CA may publish and subscribe under devices/ITS_CN.
allow if {
	issued_by("Device CA")
	topics.covers(topics.fill("devices/{cn}/#", input.client.cert), input.topic)
}

# One from the service CA may do so for every device.
allow if {
	issued_by("Service CA")
	topics.covers("devices/#", input.topic)
}

# The authority is the CN, or the SHA-256 fingerprint, of any CA in the verified chain.
issued_by(authority) if {
	some issuer in input.client.cert.issuers
	authority in {issuer.cn, issuer.fingerprint}
}
