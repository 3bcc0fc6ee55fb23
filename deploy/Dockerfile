# Build from the repository root: docker build -f deploy/Dockerfile -t tidemark .
# The base is Debian 13, because SCRAM authentication with Kafka 4 needs librdkafka 2.6.1 or newer.
FROM gcc:16.2.0-trixie AS build
ENV CC=gcc PIPX_BIN_DIR=/usr/local/bin
RUN apt-get update && apt-get install -y --no-install-recommends pipx && pipx install cmake==4.4.5
COPY . /source
RUN /source/deploy/package && pkg-config --atleast-version=2.6.1 rdkafka

FROM debian:13.1-slim
RUN --mount=from=build,source=/source/build-package,target=/package \
    apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates /package/tidemark_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 tidemark
USER 10001
ENV TIDEMARK_CONFIG=/etc/tidemark/tidemark.yaml
ENTRYPOINT ["tidemark"]
CMD ["run"]
