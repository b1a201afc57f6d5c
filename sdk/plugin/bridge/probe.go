package bridge

import (
	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/sdk/module"
)

// ManagesUsers constructs an instance, which does no I/O, to see whether it is
// a [module.UserManager].
func ManagesUsers(factory module.Factory, settings module.Config) (bool, error) {
	instance, err := factory.New(earlyHost{}, settings)
	_, manages := instance.(module.UserManager)
	return manages, err
}

// earlyHost has what a constructor may use.
type earlyHost struct{ module.Host }

func (earlyHost) Logger() hclog.Logger    { return hclog.NewNullLogger() }
func (earlyHost) Metrics() module.Metrics { return noMetrics{} }

type noMetrics struct{}

func (noMetrics) Counter(string, string) (module.Counter, error) { return noMetrics{}, nil }
func (noMetrics) Gauge(string, string) (module.Gauge, error)     { return noMetrics{}, nil }
func (noMetrics) Add(float64)                                    {}
func (noMetrics) Set(float64)                                    {}
