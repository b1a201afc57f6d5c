package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

var errNoCredentials = errors.New("no credentials: set access_key and secret_key, or provide them as to an AWS SDK")

// roleTimeout bounds each request for a role's credentials.
const roleTimeout = 3 * time.Second

func credentialsOf(settings *Config) *credentials.Credentials {
	if settings.AccessKey != "" {
		return credentials.NewStaticV4(settings.AccessKey, string(settings.SecretKey), "")
	}
	return credentials.New(new(chain))
}

// chain looks for credentials where AWS's SDKs do. minio-go's own chain hides why
// it found none, goes on anonymously, and ignores the variables about the
// instance metadata service.
type chain struct {
	// source is the one that last gave credentials. Renewals stay with it, so that
	// its failure does not change who we are.
	source credentials.Provider
}

func (c *chain) IsExpired() bool { return c.source == nil || c.source.IsExpired() }

func (c *chain) Retrieve() (credentials.Value, error) { return c.RetrieveWithCredContext(nil) }

func (c *chain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	scope := &credentials.CredContext{Client: roleClient()}
	if cc != nil {
		scope.Context = cc.Context
	}
	if c.source != nil {
		return c.ask(c.source, scope)
	}
	if value, err := c.ask(new(credentials.EnvAWS), scope); err == nil {
		return value, nil
	}
	value, err := c.ask(new(credentials.FileAWSCredentials), scope)
	if err == nil {
		return value, nil
	}
	if profile := os.Getenv("AWS_PROFILE"); profile != "" && !errors.Is(err, errNoKeys) {
		return value, fmt.Errorf("%w; the profile %s: %w", errNoCredentials, profile, err)
	}
	none := errNoCredentials
	if !errors.Is(err, fs.ErrNotExist) {
		none = fmt.Errorf("%w; the AWS files: %w", none, err)
	}
	return c.askForRole(scope, none)
}

// askForRole fails with none only if nothing says that there is a role. The
// failure of one that is named may be an outage.
func (c *chain) askForRole(scope *credentials.CredContext, none error) (value credentials.Value, err error) {
	role := new(credentials.IAM)
	switch {
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		role.Endpoint = os.Getenv("AWS_ENDPOINT_URL_STS")
	case os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "", os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return value, none
	default:
		role.Endpoint = strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")
		if value, err = c.ask(role, scope); err != nil {
			err = fmt.Errorf("%w; the instance's role: %w", none, err)
		}
		return value, err
	}
	if value, err = c.ask(role, scope); err != nil {
		err = fmt.Errorf("getting the role's credentials: %w", err)
	}
	return value, err
}

var errNoKeys = errors.New("no keys")

func (c *chain) ask(source credentials.Provider, scope *credentials.CredContext) (credentials.Value, error) {
	value, err := source.RetrieveWithCredContext(scope)
	if err == nil && (value.AccessKeyID == "" || value.SecretAccessKey == "") {
		err = errNoKeys
	}
	if err == nil {
		c.source = source
	}
	return value, err
}

// roleClient is apart from the store's, whose authorities are not those of STS.
func roleClient() *http.Client {
	proxy := func(request *http.Request) (*url.URL, error) {
		if request.URL.Scheme == "http" { // a service on this machine's own link
			return nil, nil
		}
		return http.ProxyFromEnvironment(request)
	}
	return &http.Client{Timeout: roleTimeout, Transport: &http.Transport{Proxy: proxy, DisableKeepAlives: true}}
}
