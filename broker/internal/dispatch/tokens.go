package dispatch

import (
	"math"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// micros returns a time as the protocol has it, with 0 for none.
func micros(t time.Time) uint64 { return uint64(max(t.UnixMicro(), 0)) }

// tokens returns the module that keeps the session's own.
func (r *Request) tokens() (module.UserManager, error) {
	if !r.isKept() {
		return nil, wire.StatusFeatureUnavailable
	}
	return r.users()
}

func listTokens(r *Request) error {
	keeper, err := r.tokens()
	if err != nil {
		return err
	}
	tokens, err := keeper.Tokens(r.life, r.session.Principal().UserID)
	if err != nil {
		return err
	}
	var list wire.TokenList
	for _, token := range tokens {
		list = append(list, wire.Token{Name: token.Name, ExpiresAt: micros(token.ExpiresAt)})
	}
	return r.respond(&list)
}

func createToken(r *Request, body *wire.CreateToken) error {
	keeper, err := r.tokens()
	if err != nil {
		return err
	}
	token := module.Token{Name: body.Name}
	switch lifetime := body.LifetimeMicros; {
	case lifetime == 0 || lifetime == math.MaxUint64:
	case lifetime > math.MaxInt64/uint64(time.Microsecond):
		return wire.StatusInvalidTokenExpiry
	default:
		token.ExpiresAt = time.Now().Add(time.Duration(lifetime) * time.Microsecond)
	}
	secret, err := keeper.CreateToken(r.receiptContext(), r.session.Principal().UserID, token)
	if err == nil {
		r.created = &wire.TokenSecret{Secret: string(secret)}
	}
	return err
}

// showCreatedToken cannot show a repeat its secret, which is kept nowhere.
func showCreatedToken(r *Request, _ *wire.CreateToken, created catalog.Outcome) error {
	if created.Repeat || r.created == nil {
		return wire.StatusTokenExists
	}
	return r.respond(r.created)
}

func deleteToken(r *Request, ref *wire.TokenRef) error {
	keeper, err := r.tokens()
	if err != nil {
		return err
	}
	return keeper.DeleteToken(r.receiptContext(), r.session.Principal().UserID, ref.Name)
}
