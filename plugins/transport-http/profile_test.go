package httpapi_test

import (
	"bytes"
	"encoding/base64"
	"testing"
)

func TestProfilesAreForAdministrators(t *testing.T) {
	root := start(t)
	const heap = "GET /debug/pprof/heap"
	stranger, basic := root.with(""), func(u user) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(":"+u.token))
	}
	watcher := root.newUser("watcher", "read_servers")
	stranger.do(heap, "").is(401)
	stranger.do(heap, "", basic(root.with("wrong"))).is(401)
	watcher.do(heap, "").fails(403, 41)
	stranger.do(heap, "", basic(watcher)).fails(403, 41)
	if taken := stranger.do(heap, "", basic(root)).is(200).body; !bytes.HasPrefix(taken, []byte{0x1f, 0x8b}) {
		t.Errorf("the profile starts with %.8q", taken)
	}
	stranger.do("GET /streams", "", basic(root)).is(401)

	root.do("GET /debug/pprof/trace", "").fails(404, 404, "goroutine")
	root.do(heap+"?seconds=5", "").fails(400, 400, "takes no seconds")
	for _, seconds := range []string{"0", "301", "-1", "5s"} {
		root.do("GET /debug/pprof/profile?seconds="+seconds, "").fails(400, 400, "seconds")
	}
}
