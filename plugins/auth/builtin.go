package auth

import (
	"context"
	"errors"
	"sync"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// What a session was opened with. The catalog stores these with the session.
const (
	proofPassword    = "password"
	proofOperator    = "operator"
	proofTokenPrefix = "token:"
)

// builtin keeps no copy of a user: each login reads the state store, so it
// sees a change wherever that was made.
type builtin struct {
	host      module.Host
	settings  BuiltinConfig
	passwords *verifier
	turn      chan struct{}
	// fileMu guards the file of generated credentials.
	fileMu sync.Mutex
}

var _ module.UserManager = (*builtin)(nil)

func newBuiltin(host module.Host, settings *BuiltinConfig) (module.Authenticator, error) {
	return &builtin{host: host, settings: *settings, passwords: newVerifier(), turn: make(chan struct{}, 1)}, nil
}

func (b *builtin) table() table { return table{b.host.State()} }

func (b *builtin) Start(ctx context.Context) error { return b.settleRoot(ctx) }

func (b *builtin) Stop(context.Context) error {
	b.passwords.close()
	return nil
}

func (b *builtin) Authenticate(ctx context.Context, credential module.Credential) (principal module.Principal, err error) {
	switch credential.Kind {
	case module.CredentialPassword:
		principal, err = b.loginByPassword(ctx, credential.Username, credential.Secret)
	case module.CredentialToken:
		principal, err = b.loginByToken(ctx, credential.Secret)
	case module.CredentialOperator:
		principal, err = b.loginAsOperator(ctx, credential.Username)
	default:
		err = module.ErrNotMine
	}
	if errors.Is(err, wire.StatusNotFound) {
		err = module.ErrNotMine
	}
	return principal, err
}

func (b *builtin) loginByPassword(ctx context.Context, name string, password module.Secret) (module.Principal, error) {
	row, missing := b.table().byName(ctx, name)
	if missing != nil && !errors.Is(missing, wire.StatusNotFound) {
		return module.Principal{}, missing
	}
	// Every refusal pays for one hash, so that timing reveals no names. An
	// inactive user's own hash would not do, as a success may be remembered.
	hash := decoyHash()
	if missing == nil && !row.Inactive {
		hash = row.Password
	}
	switch proved, err := b.passwords.verify(ctx, name, hash, password); {
	case err != nil:
		return module.Principal{}, err
	case missing != nil:
		return module.Principal{}, missing
	case !proved || row.Inactive:
		return module.Principal{}, module.ErrBadCredential
	}
	return row.principal(proofPassword), nil
}

func (b *builtin) loginAsOperator(ctx context.Context, name string) (module.Principal, error) {
	switch row, err := b.table().byName(ctx, name); {
	case err != nil:
		return module.Principal{}, err
	case row.Inactive:
		return module.Principal{}, module.ErrBadCredential
	default:
		return row.principal(proofOperator), nil
	}
}
