FROM python:3.11-slim

# Extras of pyproject.toml, separated by commas, such as milvus,parquet.
ARG EXTRAS=""
# The builds of PyTorch and FAISS: cpu, or gpu, which adds about 5 GB of CUDA libraries.
ARG BUILDS=cpu
# Requirements that choose a torch release. Empty takes the newest.
ARG TORCH=""
ARG UV_NO_CACHE=1
ARG UV_COMPILE_BYTECODE=1

# The dependencies come first, so that a change to the code does not install gigabytes again.
WORKDIR /src
COPY pyproject.toml ./
RUN pip install --no-cache-dir uv \
    && echo faiss-gpu > gpu-only.txt \
    && if [ "$BUILDS" = cpu ]; then set -- --torch-backend cpu --excludes gpu-only.txt faiss-cpu; fi \
    && uv pip install --system --requirements pyproject.toml ${EXTRAS:+--extra "${EXTRAS%,}"} $TORCH "$@"
COPY . .
RUN uv pip install --system --no-deps .

# An empty volume takes the owner of the folder that it is mounted on.
ARG UID=1000
ARG GID=1000
RUN groupadd --non-unique --gid "$GID" wordpatch \
    && useradd --non-unique --uid "$UID" --gid "$GID" --no-log-init --create-home wordpatch \
    && install --directory --owner "$UID" --group "$GID" /data /data/collection /data/models /data/process-ids /photos
USER $UID:$GID
WORKDIR /data

# All interfaces of the container: what the host exposes is decided where the port is published.
# On those, a server without a read key checks host names only if some are configured.
ENV WORDPATCH_HOST=0.0.0.0 \
    WORDPATCH_ALLOWED_HOSTS=localhost \
    WORDPATCH_PORT=8000 \
    WORDPATCH_COLLECTION=/data/collection \
    WORDPATCH_CACHE=/data/models/wordpatch \
    WORDPATCH_PROCESS_IDS=/data/process-ids/claims \
    HF_HOME=/data/models/huggingface \
    TORCH_HOME=/data/models/torch \
    PYTHONUNBUFFERED=1
EXPOSE 8000

# /healthz, not /readyz: a server that waits for its first photos is well. http.client ignores proxy settings.
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['WORDPATCH_PORT'])); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]

ENTRYPOINT ["wordpatch"]
CMD ["serve"]
