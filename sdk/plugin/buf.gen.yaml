version: v2
clean: true
plugins:
  - local: protoc-gen-go
    out: pluginv1
    opt: module=github.com/galgo-mq/galgo/sdk/plugin/pluginv1
  - local: protoc-gen-go-grpc
    out: pluginv1
    opt: module=github.com/galgo-mq/galgo/sdk/plugin/pluginv1
