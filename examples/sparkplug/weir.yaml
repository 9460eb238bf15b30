# A broker for Sparkplug B: see README.md. For a plant, use a listener with TLS.
listeners:
  mqtt: {type: tcp, address: "127.0.0.1:1883"}
auth: {chain: [plant]}
extensions:
  plant: {use: basic, config: {file: passwords}}
acl: {policies: policies/}
