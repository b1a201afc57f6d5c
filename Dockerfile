FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ENV CGO_ENABLED=0 GOWORK=off
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /image/usr/bin/galgo ./cmd/galgo
RUN install -D -m 644 packaging/container.hcl /image/etc/galgo/galgo.hcl && \
    install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt && \
    install -d -m 1777 /image/tmp && \
    install -d -o 65532 -g 65532 /image/var/lib/galgo

FROM scratch
COPY --from=build /image /
USER 65532:65532
# The broker leaves a pointer in its home, by which `docker exec` finds a generated password.
ENV HOME=/var/lib/galgo
WORKDIR /var/lib/galgo
VOLUME /var/lib/galgo
EXPOSE 8090 8080/udp 8092 3000
ENTRYPOINT ["/usr/bin/galgo"]
CMD ["serve", "--config", "/etc/galgo/galgo.hcl"]
