package listen

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// renewalInterval is how often the files are read. Comparing their bytes
	// notices every way to replace a file, which times and watches do not.
	renewalInterval = time.Second
	maxPEMSize      = 1 << 20
)

// Keys are the files of a `tls` block, kept current. While the files are
// broken, the last good ones serve and the instance is reported as degraded.
type Keys struct {
	settings  TLS
	protocols []string
	health    *health
	current   atomic.Pointer[tls.Config]
	// loaded has the bytes that current was made of.
	loaded   [][]byte
	stop     context.CancelFunc
	watching sync.WaitGroup
}

// WatchKeys reads the files of a `tls` block, for a transport that does not
// listen with [TCP]. The result must be closed.
func WatchKeys(host module.Host, settings TLS) (*Keys, error) {
	return watchKeys(&health{host: host}, settings, nil)
}

func watchKeys(health *health, settings TLS, protocols []string) (*Keys, error) {
	k := &Keys{settings: settings, protocols: protocols, health: health}
	if err := k.load(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	k.stop = stop
	k.watching.Go(func() { k.watch(ctx) })
	return k, nil
}

// Config returns the configuration for one handshake, from the newest good
// files. It must not be changed, but may be cloned.
func (k *Keys) Config() *tls.Config { return k.current.Load() }

// Close stops watching the files.
func (k *Keys) Close() {
	k.stop()
	k.watching.Wait()
}

func (k *Keys) watch(ctx context.Context) {
	ticker := time.NewTicker(renewalInterval)
	defer ticker.Stop()
	var reported string
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		switch err := k.check(); {
		case err != nil && err.Error() != reported:
			reported = err.Error()
			k.health.host.Logger().Error("the TLS files need attention", "error", err)
			k.health.set(&k.health.keys, err)
		case err == nil && reported != "":
			reported = ""
			k.health.set(&k.health.keys, nil)
		}
	}
}

func (k *Keys) check() error {
	if err := k.load(); err != nil {
		return fmt.Errorf("%w; the last good files still serve", err)
	}
	if leaf := k.Config().Certificates[0].Leaf; leaf != nil && time.Now().After(leaf.NotAfter) {
		return fmt.Errorf("tls.cert_file: the certificate in %s expired at %s", k.settings.CertFile, leaf.NotAfter.Format(time.RFC3339))
	}
	return nil
}

// load makes the files current, if they have changed and are good.
func (k *Keys) load() error {
	certificate, err := readPEM("cert_file", k.settings.CertFile)
	if err != nil {
		return err
	}
	key, err := readPEM("key_file", k.settings.KeyFile)
	if err != nil {
		return err
	}
	var authorities []byte
	if k.settings.ClientCAFile != "" {
		if authorities, err = readPEM("client_ca_file", k.settings.ClientCAFile); err != nil {
			return err
		}
	}
	files := [][]byte{certificate, key, authorities}
	if slices.EqualFunc(files, k.loaded, bytes.Equal) {
		return nil
	}
	config, err := k.parse(certificate, key, authorities)
	if err != nil {
		return err
	}
	if k.loaded = files; k.current.Swap(config) != nil {
		k.health.host.Logger().Info("new connections use the renewed TLS files")
	}
	return nil
}

func (k *Keys) parse(certificate, key, authorities []byte) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("tls.cert_file %s and tls.key_file %s are not a certificate and its key: %w", k.settings.CertFile, k.settings.KeyFile, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: k.protocols, MinVersion: tls.VersionTLS12}
	if k.settings.ClientCAFile == "" {
		return config, nil
	}
	config.ClientCAs, config.ClientAuth = x509.NewCertPool(), tls.RequireAndVerifyClientCert
	if !config.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("tls.client_ca_file: %s holds no certificate", k.settings.ClientCAFile)
	}
	if k.settings.ClientAuth == clientAuthOptional {
		config.ClientAuth = tls.VerifyClientCertIfGiven
	}
	return config, nil
}

// readPEM refuses a file that ends inside a block, as one does that is still
// being written. Go's parsers would use the blocks before it.
func readPEM(setting, path string) ([]byte, error) {
	content, err := readBounded(path)
	if err != nil {
		return nil, fmt.Errorf("tls.%s: %w", setting, err)
	}
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	blocks := 0
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		blocks++
	}
	if blocks == 0 || blocks < bytes.Count(content, []byte("-----BEGIN")) {
		return nil, fmt.Errorf("tls.%s: %s is not a whole PEM file", setting, path)
	}
	return content, nil
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxPEMSize+1))
	if len(content) > maxPEMSize {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return content, err
}
