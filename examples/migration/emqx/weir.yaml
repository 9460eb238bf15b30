# Weir beside EMQX: see docs/from-emqx.md.
listeners:
  mqtt: {type: tcp, address: ":1883"}
  websocket: {type: ws, address: ":8083"}
admin: {address: "127.0.0.1:18083"} # its default is the WebSocket's port
auth: {chain: [users]}
extensions:
  users: {use: basic}
acl: {policies: policies/}

# EMQX's defaults, where Weir's differ.
limits:
  packet_size: 1MiB
  inflight: 32

# The bridge. Delete it once the last client has moved.
integrations:
  old:
    use: mqtt
    topics: ["#"]
    publish: ["#"]
    config:
      url: mqtt://emqx.example.com:1883
      version: 5
      client_id: weirbridge
      username: weirbridge
      password: "${BRIDGE_PASSWORD}"
      in: ["#"]
      retry_forbidden: true # a mistake in its permissions then loses nothing
