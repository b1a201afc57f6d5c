package bridge

import (
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Map converts each item, and keeps nil as nil.
func Map[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func EncodeTime(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func DecodeTime(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime().Local()
}

func EncodeGrant(g module.Grant) *pluginv1.Grant {
	return &pluginv1.Grant{Stream: g.Stream, Topic: g.Topic, Rights: uint32(g.Rights)}
}

func DecodeGrant(g *pluginv1.Grant) module.Grant {
	return module.Grant{Stream: g.GetStream(), Topic: g.GetTopic(), Rights: wire.Rights(g.GetRights())}
}

func EncodePrincipal(p module.Principal) *pluginv1.Principal {
	return &pluginv1.Principal{
		UserId: p.UserID, Name: p.Name, Grants: Map(p.Grants, EncodeGrant), Proof: p.Proof,
		ExpiresAt: EncodeTime(p.ExpiresAt), ActAs: p.ActAs, MayBeRoot: p.MayBeRoot,
	}
}

func DecodePrincipal(p *pluginv1.Principal) module.Principal {
	return module.Principal{
		UserID: p.GetUserId(), Name: p.GetName(), Grants: Map(p.GetGrants(), DecodeGrant), Proof: p.GetProof(),
		ExpiresAt: DecodeTime(p.GetExpiresAt()), ActAs: p.GetActAs(), MayBeRoot: p.GetMayBeRoot(),
	}
}

func encodeChain(chain []*x509.Certificate) [][]byte {
	return Map(chain, func(c *x509.Certificate) []byte { return c.Raw })
}

func decodeChain(encoded [][]byte) (chain []*x509.Certificate, err error) {
	for _, der := range encoded {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, err
		}
		chain = append(chain, certificate)
	}
	return chain, nil
}

func EncodeCredential(c module.Credential) *pluginv1.Credential {
	return &pluginv1.Credential{
		Kind: pluginv1.CredentialKind(c.Kind), Username: c.Username, Secret: []byte(c.Secret), Certificates: encodeChain(c.Certificates),
		Remote: EncodeAddress(c.Remote),
	}
}

func DecodeCredential(c *pluginv1.Credential) (module.Credential, error) {
	if _, known := pluginv1.CredentialKind_name[int32(c.GetKind())]; !known {
		return module.Credential{}, errors.New("the credential is of an unknown kind")
	}
	chain, err := decodeChain(c.GetCertificates())
	return module.Credential{
		Kind: module.CredentialKind(c.GetKind()), Username: c.GetUsername(), Secret: module.Secret(c.GetSecret()), Certificates: chain,
		Remote: DecodeAddress(c.GetRemote()),
	}, err
}

func EncodeAddress(a net.Addr) *pluginv1.Address {
	if a == nil {
		return nil
	}
	return &pluginv1.Address{Network: a.Network(), Address: Text(a.String())}
}

func DecodeAddress(a *pluginv1.Address) net.Addr {
	switch parsed, err := netip.ParseAddrPort(a.GetAddress()); {
	case a == nil:
		return nil
	case err == nil && a.Network == "tcp":
		return net.TCPAddrFromAddrPort(parsed)
	case err == nil && a.Network == "udp":
		return net.UDPAddrFromAddrPort(parsed)
	}
	return address{a.Network, a.Address}
}

type address struct{ network, text string }

func (a address) Network() string { return a.network }
func (a address) String() string  { return a.text }

func EncodePeer(p module.Peer) *pluginv1.Peer {
	return &pluginv1.Peer{Certificates: encodeChain(p.Certificates), Local: EncodeAddress(p.Local), Remote: EncodeAddress(p.Remote)}
}

func DecodePeer(p *pluginv1.Peer) (module.Peer, error) {
	chain, err := decodeChain(p.GetCertificates())
	return module.Peer{Certificates: chain, Local: DecodeAddress(p.GetLocal()), Remote: DecodeAddress(p.GetRemote())}, err
}

func EncodeEntry(e module.Entry) *pluginv1.Entry {
	return &pluginv1.Entry{Key: e.Key, Value: e.Value, Version: e.Version}
}

func DecodeEntry(e *pluginv1.Entry) module.Entry {
	return module.Entry{Key: e.GetKey(), Value: e.GetValue(), Version: e.GetVersion()}
}

func EncodeChange(c module.Change) *pluginv1.CommitStateRequest {
	return &pluginv1.CommitStateRequest{
		Put: Map(c.Put, EncodeEntry), Delete: Map(c.Delete, EncodeEntry), Refresh: Map(c.Refresh, EncodePrincipal), RevokeAll: c.RevokeAll,
		Revoke: Map(c.Revoke, func(r module.Revocation) *pluginv1.Revocation {
			return &pluginv1.Revocation{UserId: r.UserID, Proof: r.Proof, SpareCaller: r.SpareCaller}
		}),
	}
}

func DecodeChange(c *pluginv1.CommitStateRequest) module.Change {
	return module.Change{
		Put: Map(c.Put, DecodeEntry), Delete: Map(c.Delete, DecodeEntry), Refresh: Map(c.Refresh, DecodePrincipal), RevokeAll: c.RevokeAll,
		Revoke: Map(c.Revoke, func(r *pluginv1.Revocation) module.Revocation {
			return module.Revocation{UserID: r.UserId, Proof: r.Proof, SpareCaller: r.SpareCaller}
		}),
	}
}

func EncodeUser(u module.User) *pluginv1.User {
	return &pluginv1.User{Id: u.ID, Name: u.Name, CreatedAt: EncodeTime(u.CreatedAt), Inactive: u.Inactive, Grants: Map(u.Grants, EncodeGrant)}
}

func DecodeUser(u *pluginv1.User) module.User {
	return module.User{
		ID: u.GetId(), Name: u.GetName(), CreatedAt: DecodeTime(u.GetCreatedAt()), Inactive: u.GetInactive(), Grants: Map(u.GetGrants(), DecodeGrant),
	}
}

func EncodeUserRef(id wire.Identifier) *pluginv1.UserRef {
	return &pluginv1.UserRef{Id: id.ID, Name: id.Name}
}

func DecodeUserRef(ref *pluginv1.UserRef) wire.Identifier {
	return wire.Identifier{ID: ref.GetId(), Name: ref.GetName()}
}

func EncodeToken(t module.Token) *pluginv1.Token {
	return &pluginv1.Token{Name: t.Name, ExpiresAt: EncodeTime(t.ExpiresAt)}
}

func DecodeToken(t *pluginv1.Token) module.Token {
	return module.Token{Name: t.GetName(), ExpiresAt: DecodeTime(t.GetExpiresAt())}
}

func EncodeObject(o module.Object) *pluginv1.Object {
	return &pluginv1.Object{Key: o.Key, Size: o.Size, Modified: EncodeTime(o.Modified)}
}

func DecodeObject(o *pluginv1.Object) module.Object {
	return module.Object{Key: o.Key, Size: o.Size, Modified: DecodeTime(o.Modified)}
}
