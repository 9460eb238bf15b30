# A broker on site. Its devices keep working while the uplink is down.
data_dir: weir-data/edge
listeners:
  mqtt: {type: tcp, address: "127.0.0.1:1883"}
admin: {address: "127.0.0.1:8083"}

integrations:
  uplink:
    use: mqtt
    topics: ["sensors/#"]      # what goes up
    publish: ["commands/#"]    # where what comes down may go
    config:
      url: mqtt://127.0.0.1:2883
      client_id: plant-7
      out: [{from: "sensors/#", to: "sites/plant-7/sensors/#"}]
      in: [{from: "sites/plant-7/commands/#", to: "commands/#"}]
