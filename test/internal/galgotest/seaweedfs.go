package galgotest

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3 is a SeaweedFS server on loopback that has one bucket.
type S3 struct {
	Endpoint, Bucket     string
	AccessKey, SecretKey string
	Client               *minio.Core
}

const seaweedfsVersion = "4.18"

// StartS3 runs a server until the test ends.
func StartS3(t testing.TB) S3 {
	t.Helper()
	weed, err := FindProgram("weed", "seaweedfs", seaweedfsVersion)
	if err != nil {
		t.Fatalf("this test needs SeaweedFS's weed on the PATH, or micromamba to install it: %v", err)
	}
	home, addr := NewHome(t), reserveAddr(t)
	s := S3{Endpoint: "http://" + addr, Bucket: "galgo", AccessKey: "test-access", SecretKey: "test-secret"}
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, s.AccessKey, s.SecretKey)
	if err := os.WriteFile(filepath.Join(home.Dir, "s3.json"), []byte(identities), 0o600); err != nil {
		t.Fatal(err)
	}
	port := func(addr string) string {
		_, port, _ := net.SplitHostPort(addr)
		return port
	}
	args := []string{
		"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-volume.max=64", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.port=" + port(addr),
	}
	for _, listener := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		number := port(reserveAddr(t))
		args = append(args, "-"+listener+"="+number)
		if server, isRPC := strings.CutSuffix(listener, ".port.grpc"); isRPC {
			// It makes these whatever TMPDIR says.
			t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + server + "-grpc-" + number + ".sock") })
		}
	}
	var output log
	cmd := home.Program(weed, args...)
	cmd.Stderr = &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	running, ended := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait()
		ended()
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-running.Done()
	})
	s.Client, err = minio.NewCore(addr, &minio.Options{Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""), Region: "us-east-1"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(running, Patience)
	defer cancel()
	if err := s.await(ctx); err != nil {
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, output.String())
	}
	return s
}

// await makes the bucket, and returns once that takes objects, for which the
// server has no signal. Uploads in parts wait until it has run for 15 s.
func (s S3) await(ctx context.Context) error {
	err := ctx.Err()
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		_ = s.Client.MakeBucket(ctx, s.Bucket, minio.MakeBucketOptions{}) // an earlier round may have
		if _, err = s.Client.PutObject(ctx, s.Bucket, "ready", strings.NewReader("yes"), 3, "", "", minio.PutObjectOptions{}); err == nil {
			break
		}
	}
	return err
}

// Block returns the HCL that makes a broker tier to prefix in the bucket, with
// further lines in it.
func (s S3) Block(prefix string, lines ...string) string {
	return fmt.Sprintf("tiering \"s3\" {\nendpoint = %q\nbucket = %q\nprefix = %q\naccess_key = %q\nsecret_key = %q\n%s\n}\n",
		s.Endpoint, s.Bucket, prefix, s.AccessKey, s.SecretKey, strings.Join(lines, "\n"))
}

// Bytes returns the size of all the objects under prefix.
func (s S3) Bytes(t testing.TB, prefix string) (total int64) {
	t.Helper()
	for object := range s.Client.ListObjectsIter(t.Context(), s.Bucket, minio.ListObjectsOptions{Prefix: prefix + "/", Recursive: true}) {
		if object.Err != nil {
			t.Fatal(object.Err)
		}
		total += object.Size
	}
	return total
}
