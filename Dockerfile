# `make image` or GoReleaser builds the static binary first. It holds the time zones and public CAs that it needs.
FROM scratch
ARG TARGETARCH
ARG BINARY=out/dist/linux-${TARGETARCH}/drover
COPY ${BINARY} /drover
COPY LICENSE /LICENSE
LABEL org.opencontainers.image.title="drover" org.opencontainers.image.licenses="Apache-2.0"
USER 65532:65532
ENTRYPOINT ["/drover"]
