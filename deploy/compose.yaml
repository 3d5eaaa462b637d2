# A NATS server and its workers. docs/guides/deploy.md has the commands.
name: setspan

x-worker: &worker
  # Jobs name files by the client's absolute paths, so MEDIA is mounted at the same path as on the host.
  volumes:
    - ${MEDIA:?name the folder of the media, as an absolute path}:${MEDIA}:ro
    - cache:/cache
  environment:
    SETSPAN_NATS_TOKEN: ${SETSPAN_NATS_TOKEN:?choose a token}
  depends_on:
    nats:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 70s
  cap_drop: [ALL]

services:
  nats:
    image: nats:2.15.3-alpine
    command: [--config, /etc/nats/setspan.conf]
    configs:
      - source: nats
        target: /etc/nats/setspan.conf
    volumes:
      - queue:/data
    ports:
      - 127.0.0.1:4222:4222
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
      interval: 5s
    restart: unless-stopped

  worker:
    <<: *worker
    build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
    command: [worker, --nats, "nats://nats:4222", --root, "${MEDIA}"]
    healthcheck:
      test: [CMD, setspan, doctor]
      interval: 5m
    deploy:
      replicas: 2

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: {context: .., dockerfile: deploy/Dockerfile, target: cuda}
    command: [worker, --nats, "nats://nats:4222", --root, "${MEDIA}", --device, cuda]
    healthcheck:
      test: [CMD, setspan, doctor, --device, cuda]
      interval: 5m
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

configs:
  nats:
    content: |
      http: "127.0.0.1:8222"
      jetstream { store_dir: /data }
      authorization { token: "${SETSPAN_NATS_TOKEN}" }

volumes:
  cache:
  queue:
