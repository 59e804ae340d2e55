# docker compose up -d                 the API and the page, on http://127.0.0.1:8000
# docker compose run --rm index        add the photos of PHOTOS or BUCKET (see .env.example)
# docker compose up -d watch           or let them arrive by themselves
# docker compose run --rm train        train a probe on their captions
# docker compose run --rm api upgrade  attach embeddings to a collection that has none
# docs/deploying.md has the rest.
name: wordpatch

x-build-args: &build-args
  EXTRAS: ${BUCKET:+s3,}${EXTRAS:-}
  UID: ${RUN_AS_UID:-1000}
  GID: ${RUN_AS_GID:-1000}

# A name without a value is passed on from .env or the shell, if it is set there.
x-environment: &environment
  WORDPATCH_READ_KEY:
  WORDPATCH_WRITE_KEY:
  WORDPATCH_RUNTIME:
  WORDPATCH_MAX_BODY_BYTES:
  WORDPATCH_MAX_UPLOAD_BYTES:
  WORDPATCH_MAX_UPLOAD_PIXELS:
  WORDPATCH_MAX_QUEUE:
  WORDPATCH_MAX_JOBS:
  WORDPATCH_WRITER_WAIT:
  WORDPATCH_ACCESS_LOG:
  WORDPATCH_ALLOWED_ORIGINS:
  WORDPATCH_ORIGINALS:
  WORDPATCH_EMBEDDER:
  WORDPATCH_SEGMENTER:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  FSSPEC_S3_ANON:
  HF_TOKEN:
  HF_HUB_OFFLINE:
  # Always set: requests reach a container from outside its loopback, where only this makes a server check their host.
  WORDPATCH_ALLOWED_HOSTS: ${WORDPATCH_ALLOWED_HOSTS:-localhost,api,api-gpu,replica}

x-cpu: &cpu
  image: wordpatch
  pull_policy: never # It is built here; an image of that name elsewhere is not ours.
  build:
    context: .
    args: *build-args
  init: true
  environment: *environment
  volumes:
    - collection:/data/collection
    - models:/data/models
    # LMDB tells its readers apart by process id. Here each container claims one that no other has.
    - process-ids:/data/process-ids
    # Without PHOTOS, an empty volume: Docker would create a missing default folder, and give it to root.
    - ${PHOTOS:-no-photos}:/photos:ro
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-gpu: &gpu
  <<: *cpu
  image: wordpatch-gpu
  build:
    context: .
    args:
      <<: *build-args
      BUILDS: gpu
      TORCH: torch==2.10.0 torchvision==0.25.0 # Built for CUDA 12, as faiss-gpu is.
  environment:
    <<: *environment
    WORDPATCH_DEVICE: cuda # A GPU that cannot be used is an error, not a slow run.
  deploy:
    resources:
      reservations:
        devices:
          - { driver: nvidia, count: 1, capabilities: [gpu] }

x-server: &server
  command: [serve]
  restart: unless-stopped
  stop_grace_period: 40s # Requests in flight get 20 seconds, then a job gets 10.

# The command is the entry point, so that `docker compose run --rm index --prune` adds to it.
x-index: &index
  profiles: [jobs]
  entrypoint: [wordpatch, index, "${BUCKET:-/photos}"]
  healthcheck: { disable: true }

x-watch: &watch
  <<: *index
  profiles: [watch]
  entrypoint: [wordpatch, index, "${BUCKET:-/photos}", --watch]
  command: ${WATCH_OPTIONS:-}
  restart: unless-stopped
  stop_grace_period: 40s # It stores the photos that it has detected.

x-train: &train
  <<: *index
  entrypoint: [wordpatch, train]

services:
  api:
    <<: [*server, *cpu]
    ports: ["${PUBLISH_ADDRESS:-127.0.0.1}:${PUBLISH_PORT:-8000}:8000"]
  index:
    <<: [*index, *cpu]
  watch:
    <<: [*watch, *cpu]
    image: wordpatch-watch # Compose builds each service that it starts, and two builds of one name race for it.
  train:
    <<: [*train, *cpu]

  # A port of its own, since `--profile gpu` starts `api` too.
  api-gpu:
    <<: [*server, *gpu]
    profiles: [gpu]
    ports: ["${PUBLISH_ADDRESS:-127.0.0.1}:${PUBLISH_GPU_PORT:-8001}:8000"]
  index-gpu:
    <<: [*index, *gpu]
  watch-gpu:
    <<: [*watch, *gpu]
    image: wordpatch-watch-gpu
    profiles: [watch-gpu]
  train-gpu:
    <<: [*train, *gpu]

volumes:
  collection:
  models:
  no-photos:
  process-ids:
