package weir.authz

# As in TBMQ, a regular expression must match all of the topic, or of the filter's text.
allow if regex.match(sprintf("^(?:%s)$", [input.client.attributes[input.action]]), input.topic)
