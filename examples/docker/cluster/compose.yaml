# Three nodes behind HAProxy: see docs/install.md. With one Kafka and one Redis it
# is for trying a cluster. docs/cluster.md says what production needs of them.
name: weir-cluster

x-node: &node
  build: {context: ../../.., dockerfile: examples/docker/Dockerfile}
  environment:
    WEIR_ADMIN__TOKEN: ${WEIR_ADMIN__TOKEN:?set it to a secret of 8 or more characters}
  volumes: ["./weir.yaml:/etc/weir/weir.yaml:ro"]
  tmpfs: [/tmp] # for the plugins' sockets
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {nofile: 524288}
  stop_grace_period: 60s # longer than cluster.drain_time
  restart: unless-stopped
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  node-1: {<<: *node, hostname: node-1}
  node-2: {<<: *node, hostname: node-2}
  node-3: {<<: *node, hostname: node-3}

  haproxy:
    image: haproxy:3.2-alpine
    ports: ["127.0.0.1:1883:1883", "127.0.0.1:8083:8083", "127.0.0.1:8084:8084"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    restart: unless-stopped
    depends_on: [node-1, node-2, node-3]

  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:7.4-alpine
    command: [redis-server, --appendonly, "yes", --appendfsync, always]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
    restart: unless-stopped

volumes:
  kafka:
  redis:
