# One node: see docs/install.md.
name: weir

services:
  weir:
    build: {context: ../.., dockerfile: examples/docker/Dockerfile}
    # Nothing here is encrypted, so add a TLS listener before you go beyond loopback.
    ports: ["127.0.0.1:1883:1883", "127.0.0.1:8083:8083", "127.0.0.1:8084:8084"]
    volumes:
      - data:/var/lib/weir
      - ./weir.yaml:/etc/weir/weir.yaml:ro
    tmpfs: [/tmp] # for the plugins' sockets
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits: {nofile: 524288}
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  data:
