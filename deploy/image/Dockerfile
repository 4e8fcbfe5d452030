# The same image as `make image`. From the project's root:
#   docker buildx build -f deploy/image/Dockerfile --platform linux/amd64,linux/arm64 -t REGISTRY/natslag:TAG --push .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=devel
RUN GOOS=linux GOARCH=$TARGETARCH deploy/compile /natslag "$VERSION" && mkdir /state

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /natslag /usr/bin/natslag
COPY --from=build --chown=65532:65532 /state /var/lib/natslag
USER 65532:65532
EXPOSE 9273
ENTRYPOINT ["/usr/bin/natslag"]
CMD ["serve", "--listen", ":9273"]
