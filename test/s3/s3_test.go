//go:build interop

// Package s3 tests tiering against a real S3 server: the `weed` of SeaweedFS,
// from the PATH or else installed by micromamba.
//
//	go test -tags interop -count=1 ./test/s3
package s3

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/plugins/tiering/s3"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/moduletest"
	"github.com/galgo-mq/galgo/sdk/plugin"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestMain(m *testing.M) {
	plugin.ServeIfChild(s3.Factory())
	galgotest.Main(m)
}

// subject is a server, and one way for a broker to use it.
type subject struct {
	galgotest.S3
	prefix string
	// home is the line of the block that says where the module runs.
	home    string
	factory module.Factory
}

func (s subject) block(lines ...string) string { return s.Block(s.prefix, append(lines, s.home)...) }

// One test has all the others in it, as the server takes long to start.
func TestSeaweedFS(t *testing.T) {
	server := galgotest.StartS3(t)
	for _, s := range []subject{
		{server, "in-process", "", s3.Factory()},
		{server, "as-a-plugin", "plugin {}", brokertest.InChild(t, s3.Factory())},
	} {
		t.Run(s.prefix, func(t *testing.T) {
			t.Run("contract", s.testContract)
			t.Run("refusals", s.testRefusals)
			t.Run("life of a topic", s.testLifeOfATopic)
		})
	}
}

func (s subject) testContract(t *testing.T) {
	settings := s3.Factory().Defaults().(*s3.Config)
	settings.Endpoint, settings.Bucket, settings.Prefix = s.Endpoint, s.Bucket, "contract"
	settings.AccessKey, settings.SecretKey = s.AccessKey, module.Secret(s.SecretKey)
	moduletest.CheckObjectStore(t, brokertest.Launch, s.factory, settings)
}

func (s subject) testRefusals(t *testing.T) {
	unknown, mistyped, lost := s, s, s
	unknown.AccessKey, mistyped.SecretKey, lost.Bucket = "unknown", "mistyped-secret", "absent"
	for reason, wrong := range map[string]subject{"InvalidAccessKeyId": unknown, "SignatureDoesNotMatch": mistyped, "NoSuchBucket": lost} {
		home := galgotest.NewHome(t)
		check(t, os.WriteFile(filepath.Join(home.Dir, "galgo.hcl"), []byte(wrong.block()), 0o600))
		got := home.Run("", "serve", "--config", "galgo.hcl")
		if got.ExitCode == 0 || !strings.Contains(got.Stderr, reason) || strings.Contains(got.Stderr, wrong.SecretKey) {
			t.Errorf("want a failure with %s and without the secret; got %d:\n%s", reason, got.ExitCode, got.Stderr)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
