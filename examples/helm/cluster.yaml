# Values for three nodes that speak only TLS. They need these Secrets:
#   weir-tls     tls.crt and tls.key, as cert-manager or `kubectl create secret tls` makes it
#   weir-admin   token
#   weir-stores  KAFKA_PASSWORD and REDIS_PASSWORD
adminTokenSecret: weir-admin
envFrom:
  - secretRef: {name: weir-stores}
mounts:
  tls: {secret: {secretName: weir-tls}}

config:
  listeners:
    mqtt: {type: tls, address: ":8883", cert_file: /etc/weir/tls/tls.crt, key_file: /etc/weir/tls/tls.key}
  admin: {cert_file: /etc/weir/tls/tls.crt, key_file: /etc/weir/tls/tls.key}
  limits: {sessions: 1000000}
  cluster:
    kafka:
      brokers: ["kafka.example.com:9093"]
      tls: {enabled: true}
      sasl: {mechanism: scram-sha-512, username: weir, password: "${KAFKA_PASSWORD}"}
    redis:
      addresses: ["redis.example.com:6379"]
      tls: {enabled: true}
      password: "${REDIS_PASSWORD}"

service:
  type: LoadBalancer
  externalTrafficPolicy: Local # keeps the clients' own addresses

resources:
  requests: {cpu: "2", memory: 4Gi}
  limits: {memory: 4Gi}
