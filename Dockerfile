# Unbuilt: this file has never been through `docker build`.
#
#   docker build -t opnb .
#   docker run --rm --init --shm-size=1g -v "$PWD:/data" opnb run --plan plan.json --out artifacts
#
# It runs as root, where Chromium has no sandbox of its own, so the container is the only wall.
FROM python:3.11-slim-bookworm
COPY . /opt/opnb
RUN pip install --no-cache-dir --constraint /opt/opnb/constraints.txt /opt/opnb && opnb setup
WORKDIR /data
ENTRYPOINT ["opnb"]
