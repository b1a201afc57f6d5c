package auth

import (
	"context"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// builtin keeps no copy of a user: each login reads the state store, so it
// sees a change wherever that was made.
type builtin struct {
	host      module.Host
	settings  BuiltinConfig
	passwords *verifier
}

func newBuiltin(host module.Host, settings *BuiltinConfig) (module.Authenticator, error) {
	return &builtin{host: host, settings: *settings, passwords: newVerifier()}, nil
}

func (b *builtin) Start(ctx context.Context) error { return b.settleRoot(ctx) }

func (b *builtin) Stop(context.Context) error {
	b.passwords.close()
	return nil
}

func (b *builtin) Authenticate(ctx context.Context, credential module.Credential) (module.Principal, error) {
	needsProof := credential.Kind == module.CredentialPassword
	if !needsProof && credential.Kind != module.CredentialOperator {
		return module.Principal{}, module.ErrNotMine
	}
	root, found, err := loadUser(ctx, b.host.State(), rootID)
	if err != nil {
		return module.Principal{}, err
	}
	known := found && root.Name == credential.Username

	proved := !needsProof
	if needsProof {
		// An unknown name pays for a hash too, so that timing reveals no names.
		hash := decoyHash()
		if known {
			hash = root.Password
		}
		if proved, err = b.passwords.verify(ctx, credential.Username, hash, credential.Secret); err != nil {
			return module.Principal{}, err
		}
	}
	switch {
	case !known:
		return module.Principal{}, module.ErrNotMine
	case !proved:
		return module.Principal{}, module.ErrBadCredential
	}
	return module.Principal{UserID: root.ID, Name: root.Name, Grants: []module.Grant{{Rights: wire.AllRights}}}, nil
}
