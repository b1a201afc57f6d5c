package mesh

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

// The dialer writes first at each step, and the listener answers in kind:
//
//	greeting  magic[8] | protocol u8 | tls u8 | challenge[32]
//	          a TLS handshake, if both greetings ask for one
//	hello     length u16 | JSON | proof[32]
//
// A proof is the HMAC-SHA256, under the secret, of the writer's role and all
// that came before, with keying material of the TLS session. To a wrong proof
// the listener answers with an empty hello and no proof of its own, so a
// stranger gets nothing to test guesses against.
const (
	magic    = "GALGOMSH"
	protocol = 1

	challengeSize = 32
	greetingSize  = len(magic) + 2 + challengeSize
	maxHello      = 4096

	asDialer   = "dialer"
	asListener = "listener"
)

// handshake is one end's progress. It never reads ahead, so conn can be handed on.
type handshake struct {
	mesh       *Mesh
	conn       net.Conn
	transcript []byte
	// other is what the other end says of itself, and proved whether it has the secret.
	other  hello
	proved bool
}

// shake runs one end's steps within the mesh's patience. It closes socket if they fail.
func (m *Mesh) shake(ctx context.Context, socket net.Conn, steps func(*handshake) error) (*handshake, error) {
	h := &handshake{mesh: m, conn: socket}
	_ = socket.SetDeadline(time.Now().Add(m.Patience))
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	err := steps(h)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		socket.Close()
		return h, err
	}
	return h, socket.SetDeadline(time.Time{})
}

func (h *handshake) dial(to, host, purpose string) error {
	own := h.greeting()
	if _, err := h.conn.Write(own); err != nil {
		return err
	}
	theirs, err := h.readGreeting()
	if err != nil {
		return err
	}
	if err := h.agree(own, theirs, func() *tls.Conn { return tls.Client(h.conn, h.mesh.tls.client(host)) }); err != nil {
		return err
	}
	mine := h.mesh.hello(to, purpose)
	if err := h.writeHello(asDialer, mine); err != nil {
		return err
	}
	if err := h.readHello(asListener); err != nil {
		return err
	}
	if why := cmp.Or(h.other.Refusal, judge(mine, h.other)); why != "" {
		return why
	}
	if why := h.mesh.admit(h.other); why != "" {
		return why
	}
	return nil
}

func (h *handshake) answer() error {
	theirs, err := h.readGreeting()
	if err != nil {
		return err
	}
	own := h.greeting()
	if _, err := h.conn.Write(own); err != nil {
		return err
	}
	if err := h.agree(theirs, own, func() *tls.Conn { return tls.Server(h.conn, h.mesh.tls.server()) }); err != nil {
		return err
	}
	if err := h.readHello(asDialer); err != nil {
		if errors.Is(err, errSecret) {
			_, _ = h.conn.Write(make([]byte, 2+sha256.Size))
		}
		return err
	}
	mine := h.mesh.hello(h.other.From, h.other.Purpose)
	if mine.Refusal = judge(h.other, mine); mine.Refusal == "" {
		mine.Refusal = h.mesh.admit(h.other)
	}
	err = h.writeHello(asListener, mine)
	if mine.Refusal != "" {
		return mine.Refusal
	}
	return err
}

func (h *handshake) greeting() []byte {
	greeting := make([]byte, greetingSize)
	rest := greeting[copy(greeting, magic):]
	rest[0] = protocol
	if h.mesh.tls != nil {
		rest[1] = 1
	}
	_, _ = rand.Read(rest[2:])
	return greeting
}

func (h *handshake) readGreeting() ([]byte, error) {
	greeting := make([]byte, greetingSize)
	if _, err := io.ReadFull(h.conn, greeting[:len(magic)]); err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(greeting, []byte(magic)) {
		return nil, errNotPeer
	}
	_, err := io.ReadFull(h.conn, greeting[len(magic):])
	return greeting, err
}

// agree compares the greetings, and moves to TLS if they ask for it.
func (h *handshake) agree(dialer, listener []byte, secure func() *tls.Conn) error {
	switch d, l := dialer[len(magic):], listener[len(magic):]; {
	case d[0] != l[0]:
		return refuse("the two nodes speak versions %d and %d of the peer protocol", d[0], l[0])
	case d[1] != l[1]:
		return errHalfTLS
	}
	h.transcript = slices.Concat(dialer, listener)
	if h.mesh.tls == nil {
		return nil
	}
	secured := secure()
	if err := secured.Handshake(); err != nil {
		return explainTLS(err)
	}
	state := secured.ConnectionState()
	binding, err := state.ExportKeyingMaterial("EXPORTER-galgo-peer", nil, sha256.Size)
	h.conn, h.transcript = secured, append(h.transcript, binding...)
	return err
}

// prove adds a hello, with its length, to the transcript.
func (h *handshake) prove(role string, framed []byte) []byte {
	h.transcript = append(h.transcript, framed...)
	mac := hmac.New(sha256.New, h.mesh.Secret)
	mac.Write([]byte(role))
	mac.Write(h.transcript)
	return mac.Sum(nil)
}

func (h *handshake) writeHello(role string, mine hello) error {
	body, err := json.Marshal(mine)
	if err != nil || len(body) > maxHello {
		return errors.Join(fmt.Errorf("cannot write a hello of %d bytes", len(body)), err)
	}
	framed := append(binary.LittleEndian.AppendUint16(nil, uint16(len(body))), body...)
	_, err = h.conn.Write(append(framed, h.prove(role, framed)...))
	return err
}

func (h *handshake) readHello(role string) error {
	var framed bytes.Buffer
	if _, err := io.CopyN(&framed, h.conn, 2); err != nil {
		return explainTLS(err)
	}
	length := int(binary.LittleEndian.Uint16(framed.Bytes()))
	if length > maxHello {
		return errNotPeer
	}
	if _, err := io.CopyN(&framed, h.conn, int64(length+sha256.Size)); err != nil {
		return err
	}
	said, proof := framed.Bytes()[:2+length], framed.Bytes()[2+length:]
	// Even an unproved name tells the operator where to look.
	malformed := json.Unmarshal(said[2:], &h.other)
	switch {
	case !hmac.Equal(proof, h.prove(role, said)):
		return errSecret
	case malformed != nil || h.other.From == "":
		return errNotPeer
	}
	h.proved = true
	return nil
}
