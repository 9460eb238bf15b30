# Every key is in /usr/share/doc/weir/docs/configuration.md.
# After a change:  sudo -u weir weir check /etc/weir/weir.yaml
data_dir: /var/lib/weir

# Anyone on this machine may connect. A listener beyond loopback needs `auth`.
listeners:
  mqtt: {type: tcp, address: "127.0.0.1:1883"}
  websocket: {type: ws, address: "127.0.0.1:8084"}
#  fleet: {type: tls, address: ":8883", cert_file: server.pem, key_file: server.key}

#auth: {chain: [devices]}
#extensions:
#  devices: {use: basic} # add some with `weir ctl credentials put`

admin: {address: "127.0.0.1:8083"}
