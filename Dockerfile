# docker build -t wasmflow .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/bin/wasmflow ./cmd/wasmflow \
 && mkdir /out/data

# There is no compiler here, so a pipeline names its plugins as .wasm files.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bin /bin
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV PATH=/bin WASMFLOW_STATE=/data/state XDG_CACHE_HOME=/data/cache TMPDIR=/data
VOLUME /data
ENTRYPOINT ["wasmflow"]
