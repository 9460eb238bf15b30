# Weir beside Mosquitto: see docs/from-mosquitto.md.
listeners:
  mqtt: {type: tcp, address: "127.0.0.1:2883"}
auth: {chain: [users]}
extensions:
  users: {use: basic, config: {file: mosquitto.passwd}}
acl: {policies: policies/}

# The bridge. Delete it once the last client has moved.
integrations:
  old:
    use: mqtt
    topics: ["#"]
    publish: ["#"]
    config:
      url: mqtt://127.0.0.1:1883
      version: 5
      client_id: weirbridge
      username: weirbridge
      password: "${BRIDGE_PASSWORD}"
      in: ["#"]
      retry_forbidden: true # a mistake in its permissions then loses nothing
