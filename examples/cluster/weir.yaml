# Each of the three nodes reads this file. NODE is 1, 2 or 3, and is needed only
# because they share a machine: on machines of their own, nothing would differ.
cluster:
  name: example
  node_id: node-${NODE}
  kafka: {brokers: ["127.0.0.1:19092"]}
  redis: {addresses: ["127.0.0.1:16379"]}

listeners:
  # For HAProxy, whose PROXY header tells each client's own address.
  mqtt: {type: tcp, address: "127.0.0.1:1288${NODE}", proxy_protocol: true}
  websocket: {type: ws, address: "127.0.0.1:1388${NODE}", proxy_protocol: true}
  # For trying one node in particular.
  direct: {type: tcp, address: "127.0.0.1:1188${NODE}"}

admin: {address: "127.0.0.1:1808${NODE}"}

# Each of these with a persistent session gets a Kafka topic of its own.
clients: {applications: ["backend-*"]}
