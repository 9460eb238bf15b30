# Stands in for the cloud. Any MQTT 3.1.1 or 5.0 broker would do.
data_dir: weir-data/cloud
listeners:
  mqtt: {type: tcp, address: "127.0.0.1:2883"}
admin: {address: "127.0.0.1:9083"}
