FROM golang:1.26-bookworm AS build
WORKDIR /src
ENV GOWORK=off
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION="$VERSION" \
 && CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w' -o bin/greenlight-guest ./cmd/greenlight-guest

FROM debian:bookworm-slim
# The gateway clones, commits and pushes with the real git, and ssh needs its user to have a name.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git git-lfs openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 65532 greenlight \
 && useradd --uid 65532 --gid 65532 --home-dir /data --no-log-init greenlight \
 && install -d -o 65532 -g 65532 /data
# Each sandbox's pod copies the guest from this image.
COPY --from=build /src/bin/greenlight /src/bin/greenlight-guest /usr/local/bin/
USER 65532:65532
ENV HOME=/data GREENLIGHT_DATA_DIR=/data/greenlight
EXPOSE 7433 9433
ENTRYPOINT ["greenlight"]
CMD ["serve", "--listen", ":7433"]
