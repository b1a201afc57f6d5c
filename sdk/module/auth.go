package module

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Authenticator is a module of kind auth. Authenticators are asked in the
// order of their blocks, at login and never on the way of a message.
type Authenticator interface {
	Module
	// Authenticate returns who holds credential. [ErrNotMine] passes it to the
	// next module and [ErrBadCredential] refuses it. Any other error, such as
	// being too busy, refuses it with a status that invites another try.
	Authenticate(ctx context.Context, credential Credential) (Principal, error)
}

// The answers of an [Authenticator] that is sure.
var (
	ErrNotMine       = errors.New("no auth module knows this credential")
	ErrBadCredential = errors.New("wrong credential")
)

// CredentialKind says which fields of a [Credential] count.
type CredentialKind uint8

// The kinds of credential.
const (
	// CredentialPassword is Username and Secret.
	CredentialPassword CredentialKind = iota + 1
	// CredentialToken is Secret.
	CredentialToken
	// CredentialCertificate is Certificates.
	CredentialCertificate
	// CredentialOperator is Username alone, as the operator wrote it in a
	// module's block or another auth module vouched for it. Only the broker makes one; it needs no proof.
	CredentialOperator
	// CredentialTicket is Secret, from [Session.Ticket]. The broker checks it
	// itself, and no auth module sees one.
	CredentialTicket
)

// Credential is what a client shows to say who it is.
type Credential struct {
	Kind     CredentialKind
	Username string
	Secret   Secret
	// Certificates is a chain that the transport has verified, leaf first.
	Certificates []*x509.Certificate
	// Remote is the client's address, if known. Wrong passwords slow down later
	// logins from there, or from all unknown addresses.
	Remote net.Addr
}

// Principal is an authenticated user.
type Principal struct {
	// UserID and Name together tell a module's users apart. User 0 is the root user.
	UserID uint32
	Name   string
	Grants []Grant
	// Proof tells apart the user's credentials, in the module's own words, so
	// that a [Revocation] can end only the sessions that one of them opened.
	Proof string
	// ExpiresAt, unless zero, ends the sessions that are opened for it.
	ExpiresAt time.Time
	// ActAs, unless empty, says that the holder is the user of that name in
	// another auth module. The broker takes all but ExpiresAt from that module,
	// whose revocations then reach the session.
	ActAs string
	// MayBeRoot lets ActAs name the root user, which is otherwise refused. Set
	// it only where the operator has named both the holder and that user.
	MayBeRoot bool
}

// Grant gives rights over the whole broker, one stream or one topic. It names
// a resource by its incarnation, so it dies with it and never passes to one
// that takes the same id or name.
type Grant struct {
	// Stream is a stream's incarnation, or 0 for the whole broker.
	Stream uint64
	// Topic is the incarnation of a topic in that stream, or 0 for all of them.
	Topic  uint64
	Rights wire.Rights
}
