// Package s3 is the object store that keeps sealed segments in a bucket of
// Amazon S3, or of any store that has its API.
package s3

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Factory returns the module of `tiering "s3"` blocks.
func Factory() module.Factory {
	return module.NewTiering("s3", "Keeps sealed segments in a bucket of Amazon S3 or a compatible store.",
		func() *Config {
			return &Config{Endpoint: "https://s3.amazonaws.com", AddressingStyle: "auto", StallTimeout: 30 * time.Second}
		},
		func(host module.Host, settings *Config) (module.ObjectStore, error) {
			return newStore(host, settings), nil
		})
}

// Config holds the settings of a `tiering "s3"` block.
type Config struct {
	Endpoint        string        `setting:"endpoint" help:"The store's URL, without the bucket."`
	Region          string        `setting:"region" help:"The bucket's region. Without it, the store is asked."`
	Bucket          string        `setting:"bucket" help:"The bucket, which must exist."`
	Prefix          string        `setting:"prefix" help:"A directory in the bucket for all of Galgo's objects."`
	AddressingStyle string        `setting:"addressing_style" help:"Where requests name the bucket: path, virtual (in the host name), or auto, which is path except at the large clouds."`
	CAFile          string        `setting:"ca_file" help:"A PEM file of the authorities to trust for the store's HTTPS, in place of the system's."`
	AccessKey       string        `setting:"access_key" help:"With secret_key, the credentials. Without them, those of the AWS variables, the AWS files or the machine's role."`
	SecretKey       module.Secret `setting:"secret_key" help:"The secret of access_key."`
	StallTimeout    time.Duration `setting:"stall_timeout" help:"How long a request may make no progress before it is given up."`
}

var addressingStyles = map[string]minio.BucketLookupType{
	"auto": minio.BucketLookupAuto, "path": minio.BucketLookupPath, "virtual": minio.BucketLookupDNS,
}

// maxPrefix leaves room, in S3's 1,024 bytes, for the longest key of ours.
const maxPrefix = 500

// Validate checks the settings' form.
func (c *Config) Validate() error {
	var problems []error
	require := func(ok bool, key, problem string) {
		if !ok {
			problems = append(problems, &module.SettingError{Key: key, Err: errors.New(problem)})
		}
	}
	endpoint, valid := c.endpoint()
	require(valid, "endpoint", `must be "https://HOST[:PORT]" or "http://HOST[:PORT]", with no bucket or path`)
	require(c.CAFile == "" || !valid || endpoint.Scheme == "https", "ca_file", "needs an https endpoint")
	require(c.Bucket != "", "bucket", "is required")
	require(c.Bucket == "" || s3utils.CheckValidBucketName(c.Bucket) == nil, "bucket",
		"must be a bucket's bare name: 3 to 63 letters, digits, dots and hyphens")
	require(isPlain(c.Region, "-_."), "region", `must be a name such as "eu-west-1"`)
	prefix := "/" + c.keyPrefix()
	require(len(prefix) <= maxPrefix && isPlain(prefix, "-_.=/") && !strings.Contains(prefix, "//") && !strings.Contains(prefix, "/."),
		"prefix", "must be under 500 bytes: names of letters, digits and -_.= that start with no dot, joined by slashes")
	_, known := addressingStyles[c.AddressingStyle]
	require(known, "addressing_style", `must be "auto", "path" or "virtual"`)
	require(c.AccessKey != "" || c.SecretKey == "", "access_key", "is required with secret_key")
	require(c.SecretKey != "" || c.AccessKey == "", "secret_key", "is required with access_key")
	const spaces, hasSpace = " \t\r\n", "has a space or a line break in it"
	require(!strings.ContainsAny(c.AccessKey, spaces), "access_key", hasSpace)
	require(strings.Trim(string(c.SecretKey), spaces) == string(c.SecretKey), "secret_key", hasSpace)
	require(c.StallTimeout >= time.Second, "stall_timeout", "must be at least 1s")
	return errors.Join(problems...)
}

func isPlain(text, marks string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"+marks) == ""
}

func (c *Config) endpoint() (_ *url.URL, valid bool) {
	u, err := url.Parse(strings.TrimSuffix(c.Endpoint, "/"))
	return u, err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" &&
		u.User == nil && u.Path == "" && u.RawQuery == "" && u.Fragment == ""
}

// keyPrefix is empty or ends in a slash, so that "a" does not take in "ab".
func (c *Config) keyPrefix() string {
	if prefix := strings.Trim(c.Prefix, "/"); prefix != "" {
		return prefix + "/"
	}
	return ""
}
