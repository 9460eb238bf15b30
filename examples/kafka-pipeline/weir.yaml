listeners:
  mqtt: {type: tcp, address: "127.0.0.1:1883"}
admin: {address: "127.0.0.1:8083"}

integrations:
  pipeline:
    use: kafka
    topics: ["rooms/+/temperature"]   # what goes to Kafka
    publish: ["rooms/+/heating"]      # where records may be published
    config:
      brokers: ["127.0.0.1:19092"]
      topic: example-temperatures
      key: "{topic[1]}"               # the room
      compression: lz4
      in:
        topics: [example-heating]
        to: "rooms/{key}/heating"
        retain: true
