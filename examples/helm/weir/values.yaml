# No image is published: build examples/docker/Dockerfile, and push it to your registry.
image:
  repository: weir
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Weir's own configuration: see docs/configuration.md. Yours is merged into this, and
# null removes a key. With a `cluster` section the chart runs a cluster. It goes into a
# ConfigMap, so write each secret as "${NAME}", and supply that through envFrom.
config:
  listeners: # each gets a port of the Service
    mqtt: {type: tcp, address: ":1883"}
  admin: {address: ":8083"}
  auth: {chain: [devices]}
  extensions:
    devices: {use: basic}
  log: {format: json}

# 1, or 3 in a cluster.
replicas: null

# In a cluster, how long a stopping pod may take to move its clients away. 0 is at once.
drainSeconds: 60

# A Secret whose key `token` is the admin token. Without one, the chart makes it, and
# keeps it through `helm upgrade`. Tools that only render charts need their own.
adminTokenSecret: ""

# Volumes for certificates, policies and modules, each read-only at /etc/weir/NAME:
#   tls: {secret: {secretName: weir-tls}}
#   policies: {configMap: {name: weir-policies}}
mounts: {}
env: []
envFrom: []

# One node's data. It outlives the release. A cluster's nodes keep only an index, in an emptyDir.
storage:
  size: 10Gi
  className: ""

# For MQTT only. The admin port is on a headless Service of its own.
service:
  type: ClusterIP
  externalTrafficPolicy: ""
  annotations: {}

resources:
  requests: {cpu: 250m, memory: 256Mi}

# Set a key to null where the platform assigns it.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
