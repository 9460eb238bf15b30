# The image's own configuration. Nobody may connect until there is a credential:
#   weir ctl credentials put --username pump --password s3cret
data_dir: /var/lib/weir/data # not the volume's root, which may have a lost+found

listeners:
  mqtt: {type: tcp, address: ":1883"}
  websocket: {type: ws, address: ":8084"}

admin: {address: ":8083"}

auth: {chain: [devices]}
extensions:
  devices: {use: basic}
