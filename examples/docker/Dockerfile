# From the repository's root:  docker build -f examples/docker/Dockerfile -t weir .
FROM --platform=$BUILDPLATFORM node:22-bookworm-slim AS console
WORKDIR /src/internal/console/web
COPY internal/console/web/package*.json internal/console/web/.npmrc ./
RUN npm ci
COPY internal/console/web ./
RUN mkdir ../files && npm run build

FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS program
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=console /src/internal/console/files/bundle internal/console/files/bundle
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOARCH="$TARGETARCH" go build -trimpath -pgo=cmd/weir/weir.pgo \
      -ldflags "-s -X github.com/weirmq/weir/internal/cli.version=$VERSION" -o /out/weir ./cmd/weir \
    && mkdir -p /out/volume/data /out/doc && cp LICENSE /out/doc \
    && CGO_ENABLED=0 GOARCH="$TARGETARCH" sh internal/release/notices >/out/doc/NOTICES.txt

# Certificate authorities, time zones and /tmp, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=program /out/weir /usr/local/bin/weir
COPY --from=program /out/doc /usr/share/doc/weir
COPY --from=program --chown=65532:65532 /out/volume /var/lib/weir
COPY examples/docker/weir.yaml /etc/weir/weir.yaml
ENV WEIR_CONFIG=/etc/weir/weir.yaml XDG_CACHE_HOME=/tmp
USER 65532:65532
VOLUME /var/lib/weir
EXPOSE 1883 8083 8084
HEALTHCHECK --interval=10s --start-period=60s CMD ["weir", "ctl", "listeners"]
ENTRYPOINT ["weir"]
CMD ["serve"]
