# docker compose -f deploy/compose.yaml up cpu    (or: up cuda)
name: gensearch

x-server: &server
  environment:
    GENSEARCH_INSECURE: "true" # safe only while the ports below stay on the host's loopback
    GENSEARCH_METRICS_PORT: "9464"
  ports:
    - 127.0.0.1:50051:50051
    - 127.0.0.1:9464:9464
  volumes:
    - state:/state
  shm_size: 2gb # Ray's object store
  init: true
  restart: unless-stopped
  stop_grace_period: 45s # 20 s to drain, and then Ray stops
  logging:
    driver: local # it rotates

services:
  cpu:
    <<: *server
    build: { context: .., target: cpu }

  cuda:
    <<: *server
    profiles: [cuda]
    build: { context: .., target: cuda }
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

volumes:
  state:
