package plugins

import (
	"context"

	"google.golang.org/grpc"

	"github.com/galgo-mq/galgo/broker/internal/secrets"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

// confide comes before values are sent to the process. From then on its output
// and its errors lose the secrets among them, as they do its variables.
func (p *process) confide(values module.Values) {
	settings := module.Described(p.settings, nil)
	_ = module.Fill(settings, values) // the process refuses what does not fit
	p.log.hider.Store(new(secrets.Of(config.Module{Settings: settings, Plugin: &config.Plugin{Env: p.program.Env}})))
}

func (p *process) hideInError(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return secrets.Hider(p.log.hide).In(invoke(ctx, method, request, response, conn, options...))
}
