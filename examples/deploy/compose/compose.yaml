# docker compose up --build runs one NATS server and three workers.
# They start again until the source's stream exists: nats stream add CLICKS --subjects "clicks.>" --defaults
services:
  nats:
    image: nats:2
    command: [--jetstream, --store_dir, /data]
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["nats:/data"]
  worker:
    build: ../../..
    command: [run, --shared, /pipeline/clicks.yaml]
    environment: {NATS_URL: "nats://nats:4222"}
    volumes: ["..:/pipeline:ro"]
    depends_on: [nats]
    deploy: {replicas: 3}
    restart: on-failure
    stop_grace_period: 30s
volumes:
  nats:
