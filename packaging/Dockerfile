# An image that runs the team as a user, with its home in the volume /team. It is built from the .deb:
#
#   docker build -t orchestrator -f packaging/Dockerfile target/dist

FROM debian:bookworm-slim

# A container's defaults don't let bubblewrap work, so commands run in Landlock. The starter skills use Python, and tini
# collects the processes that an MCP server leaves behind. Debian's security updates replace versions, so none is pinned.
# hadolint ignore=DL3008
RUN --mount=type=bind,target=/dist \
    apt-get update \
    && apt-get install -y --no-install-recommends /dist/orchestrator_*_"$(dpkg --print-architecture)".deb fonts-dejavu-core git python3 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home team \
    && install -d -o team -g team -m 700 /team

USER 1000:1000
ENV ORCHESTRATOR_HOME=/team
WORKDIR /team
VOLUME /team
EXPOSE 8470
ENTRYPOINT ["tini", "--", "orchestrator"]
CMD ["serve"]
