# Weir beside TBMQ: see docs/from-tbmq.md.
listeners:
  mqtt: {type: tcp, address: ":1883"}
  websocket: {type: ws, address: ":8084"}
auth: {chain: [clients]}
extensions:
  clients: {use: basic}
acl: {policies: policies/}

# TBMQ's defaults, where Weir's differ.
limits:
  packet_size: 64KiB
  keep_alive: 10m
  session_expiry: 7d
  mailbox_messages: 10000

# The bridge. Delete it once the last client has moved.
integrations:
  old:
    use: mqtt
    topics: ["#"]
    publish: ["#"]
    config:
      url: mqtt://tbmq.example.com:1883
      version: 5
      client_id: weirbridge
      username: weirbridge
      password: "${BRIDGE_PASSWORD}"
      in: ["#"]
      retry_forbidden: true # a mistake in its permissions then loses nothing
