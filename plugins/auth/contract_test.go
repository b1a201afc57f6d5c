package auth_test

import (
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

func TestBuiltinKeepsTheContract(t *testing.T) {
	moduletest.Check(t, brokertest.Launch, auth.Builtin(), nil)
}

func TestJWTKeepsTheContract(t *testing.T) {
	moduletest.Check(t, brokertest.Launch, auth.JWT(), newIssuer(t).settings("* -> *"))
}

func TestMTLSKeepsTheContract(t *testing.T) {
	moduletest.Check(t, brokertest.Launch, auth.MTLS(), nil)
}
