package s3

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// attempts bounds the tries of one request, between which minio-go waits up to a second.
	attempts = 5

	probeTimeout = 8 * time.Second
	// The store is probed after one or the other, as it is healthy or not.
	healthyInterval, degradedInterval = 30 * time.Second, 2 * time.Second
	collectInterval                   = time.Hour
)

type store struct {
	host           module.Host
	settings       *Config
	bucket, prefix string

	// These are set by Start.
	client    *minio.Core
	transport *http.Transport
	stop      context.CancelFunc
	keeping   sync.WaitGroup
}

func newStore(host module.Host, settings *Config) *store {
	return &store{host: host, settings: settings, bucket: settings.Bucket, prefix: settings.keyPrefix()}
}

func (s *store) Start(ctx context.Context) error {
	if err := s.connect(); err != nil {
		return err
	}
	problem := s.probe(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if isMistake(problem) {
		return problem
	}
	s.host.ReportHealth(problem)
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.keeping.Go(func() { s.keep(ctx, problem) })
	return nil
}

func (s *store) Stop(context.Context) error {
	if s.stop != nil {
		s.stop()
	}
	s.keeping.Wait()
	if s.transport != nil {
		s.transport.CloseIdleConnections()
	}
	return nil
}

// connect makes the client, and sends nothing.
func (s *store) connect() (err error) {
	s.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12},
		DisableCompression: true, MaxIdleConnsPerHost: 64,
		// S3 closes idle connections by itself soon after.
		IdleConnTimeout: 15 * time.Second,
		// A handshake outlives the request that began it, and so its stall timer.
		TLSHandshakeTimeout: s.settings.StallTimeout,
	}
	if name := s.settings.CAFile; name != "" {
		pem, err := os.ReadFile(name)
		if err != nil {
			return fmt.Errorf("ca_file: %w", err)
		}
		s.transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !s.transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ca_file: %s has no PEM certificate", name)
		}
	}
	endpoint, _ := s.settings.endpoint()
	s.client, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentialsOf(s.settings), Secure: endpoint.Scheme == "https", Region: s.settings.Region,
		BucketLookup: addressingStyles[s.settings.AddressingStyle], MaxRetries: attempts,
		Transport: &watchedTransport{s.transport, s.settings.StallTimeout},
	})
	return err
}

// probe lists, since the refusal of a HEAD request has no body to give a reason in.
func (s *store) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("no answer within %v", probeTimeout))
	defer cancel()
	for object := range s.client.ListObjectsIter(ctx, s.bucket, s.listOptions("", "", 1)) {
		return s.explain(ctx, "listing", "", object.Err)
	}
	return s.explain(ctx, "listing", "", ctx.Err())
}

// keep reports the store's health, and collects abandoned uploads while it is good.
func (s *store) keep(ctx context.Context, problem error) {
	var collected time.Time
	for {
		interval := degradedInterval
		if problem == nil {
			interval = healthyInterval
		}
		if problem == nil && time.Since(collected) >= collectInterval {
			collected = time.Now()
			if err := s.collect(ctx); err != nil && ctx.Err() == nil {
				s.host.Logger().Warn("could not collect abandoned uploads", "error", err)
			}
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
		if problem = s.probe(ctx); ctx.Err() != nil {
			return
		}
		s.host.ReportHealth(problem)
	}
}

// explain adds what was tried, and the store's code, which minio-go's text leaves out.
func (s *store) explain(ctx context.Context, action, key string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = context.Cause(ctx)
	}
	if refusal, is := errors.AsType[minio.ErrorResponse](err); is {
		err = fmt.Errorf("%s: %w", refusal.Code, err)
		if refusal.Region != "" && s.settings.Region != "" && refusal.Region != s.settings.Region {
			err = fmt.Errorf("%w (the bucket is in the region %s)", err, refusal.Region)
		}
	}
	return fmt.Errorf("%s s3://%s/%s%s at %s: %w", action, s.bucket, s.prefix, key, s.settings.Endpoint, err)
}

// isMistake says whether err calls for other settings, rather than for patience.
func isMistake(err error) bool {
	if refusal, is := errors.AsType[minio.ErrorResponse](err); is {
		switch refusal.Code {
		case "RequestTimeout", "RequestTimeTooSkewed", "Throttling", "ThrottlingException", "RequestLimitExceeded", "RequestThrottled", "SlowDown":
			return false
		}
		switch refusal.StatusCode {
		case http.StatusMovedPermanently, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
			return true
		}
	}
	return errors.Is(err, errNoCredentials) || errors.Is(err, http.ErrSchemeMismatch) ||
		errors.As(err, new(x509.UnknownAuthorityError)) || errors.As(err, new(x509.HostnameError))
}
