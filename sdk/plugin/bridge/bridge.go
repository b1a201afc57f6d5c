// Package bridge is what the two ends of the plugin contract share: the
// handshake, the conversions between sdk/module and its messages, and how
// a stream is opened.
//
// It is importable only because one end is in the broker. Modules have no use
// for it, and it may change in any release.
package bridge

import (
	"math"
	"sync"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Handshake tells a plugin from another program, and has the contract's version.
var Handshake = goplugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "GALGO_PLUGIN", MagicCookieValue: "galgo"}

// Offered has as its keys the ids of the modules that this program serves when it
// is run again. Without that promise, running it would start a second broker.
var Offered sync.Map

const (
	// ModuleVariable names the module that a broker's own program is to serve.
	ModuleVariable = "GALGO_PLUGIN_MODULE"
	// Lifeline is the descriptor of a pipe that ends with the broker.
	Lifeline = 3
	// PieceSize is how much of an object travels in one message.
	PieceSize = 256 << 10

	// maxMessage has room for a listing of a full state store.
	maxMessage = 128 << 20
	// window bounds what one call buffers.
	window = 4 * PieceSize
)

// Dial returns a client of the gRPC server at a Unix socket. It connects at its first call.
func Dial(path string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///plugin", append(options,
		grpc.WithContextDialer(unixDialer(path)), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithAuthority("localhost"), grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(math.MaxInt32),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
		grpc.WithChainUnaryInterceptor(decodeUnaryError),
	)...)
}

// NewServer returns a server whose handlers may return any error of sdk/module.
func NewServer(options []grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(maxMessage), grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(math.MaxInt32),
		grpc.UnaryInterceptor(encodeUnaryError), grpc.StreamInterceptor(encodeStreamError), grpc.WaitForHandlers(true),
	)...)
}
