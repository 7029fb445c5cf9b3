# docker build --build-arg VERSION=v1.2.3 --tag countersign .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
      -ldflags "-s -w -X github.com/countersign-gate/countersign/internal/version.release=$VERSION" -o /image/ ./cmd/... \
 && CGO_ENABLED=0 GOARCH=$TARGETARCH bash scripts/release-licences.sh /image/licences \
 && mkdir -m 1777 /image/tmp && mkdir /state

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /
COPY --from=build /image/ /
# A new volume takes its owner from the folder that it is mounted on.
COPY --from=build --chown=65532:65532 /state /var/lib/countersign
COPY --from=build --chown=65532:65532 /state /var/lib/countersign-anchor
USER 65532:65532
ENV XDG_CACHE_HOME=/tmp
EXPOSE 8470
ENTRYPOINT ["/countersign"]
