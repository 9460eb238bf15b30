# Every node reads this file, and is named after its host.
data_dir: /var/lib/weir/data

cluster:
  drain_time: 30s
  kafka: {brokers: ["kafka:9092"]}
  redis: {addresses: ["redis:6379"]}

# HAProxy's PROXY header tells each client's own address.
listeners:
  mqtt: {type: tcp, address: ":1883", proxy_protocol: true}
  websocket: {type: ws, address: ":8084", proxy_protocol: true}

admin: {address: ":8083"}

auth: {chain: [devices]}
extensions:
  devices: {use: basic}
