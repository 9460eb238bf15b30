# A broker for a trusted home or site network. Try it with:
#   bin/weir check examples/config/weir.yaml --print
data_dir: weir-data

listeners:
  lan:
    type: tcp
    address: ":1883"
    auth: {anonymous: true} # anyone who can reach the port may connect
  browser:
    type: ws
    address: "127.0.0.1:8084"
    allowed_origins: ["https://dashboard.example.com"]

clients:
  applications: ["backend-*"]

limits:
  packet_size: 8MiB
  mailbox_messages: 10000
  session_expiry: 30d # also ends abandoned MQTT 3.x sessions

log:
  level: "${LOG_LEVEL:-info}"
