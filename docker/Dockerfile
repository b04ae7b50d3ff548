# Two images, built from the repository's root with `--target server` or `--target simulators`.
# BASE may be any Debian image with Python 3.11 or later and its venv module.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
COPY . /source
RUN python3 -m venv /opt/pronc \
    && /opt/pronc/bin/pip install --quiet --no-cache-dir --constraint /source/constraints.txt \
        "/source[gymnasium,postgresql]"

FROM ${BASE} AS runtime
COPY --from=build /opt/pronc /opt/pronc
ENV PATH=/opt/pronc/bin:$PATH PYTHONUNBUFFERED=1
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --user-group --uid 10001 pronc \
    && install --directory --owner pronc --group pronc \
        /data /credentials /access/plants /access/metrics /access/database
USER 10001:10001

FROM runtime AS simulators
COPY docker/simulator.sh /usr/local/bin/simulator
ENV PRONC_SESSION=simulator
# Interrupted, a simulator leaves its session, so that its silence raises no alarm.
STOPSIGNAL SIGINT
HEALTHCHECK --interval=30s --timeout=20s --start-period=60s CMD ["simulator", "is-stepping"]
ENTRYPOINT ["simulator"]
CMD ["datacenter", "--endless", "--pace", "0.1"]

FROM runtime AS server
COPY docker/make-credentials.sh /usr/local/bin/make-credentials
ENV PRONC_STORE=/data/sessions.db
EXPOSE 50051 9464
# The check sends no secret and stays in the container, so any certificate will do.
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["python", "-c", "import http.client as h, ssl; c = h.HTTPSConnection('127.0.0.1', 9464, context=ssl._create_unverified_context()); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["pronc"]
CMD ["serve", "--listen", "0.0.0.0:50051", "--http", "0.0.0.0:9464", "--credentials", "/credentials"]
