# docker build -t retinue .
# For both architectures: docker buildx build --platform linux/amd64,linux/arm64 -t retinue .
ARG PYTHON_IMAGE=python:3.12-slim-bookworm
ARG NODE_IMAGE=node:22-bookworm-slim

FROM --platform=$BUILDPLATFORM ${NODE_IMAGE} AS build-node
FROM ${NODE_IMAGE} AS node

# The wheel, with its web UI, is the same for every architecture, so it is built without emulation.
FROM --platform=$BUILDPLATFORM ${PYTHON_IMAGE} AS wheel
COPY --from=build-node /usr/local/bin/node /usr/local/bin/
COPY --from=build-node /usr/local/lib/node_modules /usr/local/lib/node_modules
WORKDIR /source
COPY requirements/build.txt requirements/
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && pip install --no-cache-dir --no-deps -r requirements/build.txt
COPY . .
# The build only warns when it leaves the UI out.
RUN python -m hatchling build -t wheel -d /wheels && test -f src/retinue/server/ui/index.html

FROM ${PYTHON_IMAGE} AS packages
COPY requirements/cluster.txt /tmp/
RUN python -m venv /opt/retinue \
    && /opt/retinue/bin/pip install --no-cache-dir --no-deps --only-binary :all: -r /tmp/cluster.txt uv==0.13.15
COPY --from=wheel /wheels /wheels
RUN /opt/retinue/bin/pip install --no-cache-dir --no-deps /wheels/*.whl

FROM ${PYTHON_IMAGE}
# Debian keeps only the current version of each package, so a pinned one would soon stop building.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends git tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
COPY --from=packages /opt/retinue /opt/retinue
# Only /app/data can be written, so nothing is stored where a new container would lose it.
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && useradd --uid 1000 --home-dir /app/data/home --no-create-home retinue \
    && install -d -o retinue -g retinue /app/data \
    && ln -s data/uploads /app/uploads
ENV PATH=/opt/retinue/bin:$PATH HOME=/app/data/home PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /app
VOLUME /app/data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
# tini reaps what MCP servers leave behind.
ENTRYPOINT ["tini", "--", "retinue"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
