# Milvus, and more replicas of the API, on this host. Put these two lines in .env:
#
#   COMPOSE_FILE=docker-compose.yml:docker-compose.milvus.yml
#   COMPOSE_PROFILES=milvus
#
# docker compose up -d --build
# docker compose exec api wordpatch backend milvus http://milvus:19530
# docs/scaling.md has the rest.

# Whatever searches or writes the collection needs Milvus's client.
x-client: &client
  build:
    args:
      EXTRAS: milvus${EXTRAS:+,${EXTRAS}}
  environment:
    WORDPATCH_MILVUS_TOKEN:

services:
  # It asks for no token, so it has no port on the host.
  milvus:
    image: milvusdb/milvus:v2.6.11
    profiles: [milvus]
    user: "0:0" # Some of its images run as another user, who cannot write to a new volume.
    command: [milvus, run, standalone]
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      ETCD_CONFIG_PATH: /milvus/configs/embedded-etcd.yaml
      COMMON_STORAGETYPE: local
    configs:
      - { source: etcd, target: /milvus/configs/embedded-etcd.yaml }
    volumes:
      - milvus:/var/lib/milvus
    security_opt: ["seccomp:unconfined"] # As in its makers' start script.
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9091/healthz"]
      start_period: 90s
    restart: unless-stopped
    stop_grace_period: 60s

  # No server waits for Milvus: each answers 503 until it is up.
  api: *client
  index: *client
  watch: *client
  train: *client
  api-gpu: *client
  index-gpu: *client
  watch-gpu: *client
  train-gpu: *client

  replica:
    <<: *client
    extends: { file: docker-compose.yml, service: api }
    image: wordpatch-replica
    profiles: [milvus]
    ports: !override ["${PUBLISH_ADDRESS:-127.0.0.1}:${PUBLISH_REPLICA_PORTS:-8010-8019}:8000"]
    deploy:
      replicas: ${REPLICAS:-1}

configs:
  # Without a file of settings, the embedded etcd never compacts. Once it is full, Milvus no longer starts.
  etcd:
    content: |
      auto-compaction-mode: revision
      auto-compaction-retention: "1000"
      quota-backend-bytes: 4294967296

volumes:
  milvus:
