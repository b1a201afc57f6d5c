package plugins

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type authenticator struct{ *supervisor }

// Authenticate fails closed: only a verdict lets a credential in, or on to the next module.
func (a authenticator) Authenticate(ctx context.Context, credential module.Credential) (module.Principal, error) {
	if !utf8.ValidString(credential.Username) {
		return module.Principal{}, fmt.Errorf("%w: the username is not UTF-8", module.ErrBadCredential)
	}
	response, err := call(ctx, a.supervisor, limits.Call, wire.StatusNotAccepted, func(ctx context.Context, r *run) (*pluginv1.AuthenticateResponse, error) {
		return pluginv1.NewAuthenticatorClient(r.conn).Authenticate(ctx, &pluginv1.AuthenticateRequest{Credential: bridge.EncodeCredential(credential)})
	})
	switch verdict := response.GetVerdict(); {
	case err != nil:
	case verdict == pluginv1.Verdict_VERDICT_ACCEPTED && response.Principal != nil:
		return bridge.DecodePrincipal(response.Principal), nil
	case verdict == pluginv1.Verdict_VERDICT_NOT_MINE:
		err = module.ErrNotMine
	case verdict == pluginv1.Verdict_VERDICT_REFUSED:
		err = module.ErrBadCredential
		if detail := strings.TrimLeft(strings.TrimPrefix(response.Detail, err.Error()), ": "); detail != "" {
			err = fmt.Errorf("%w: %s", err, detail)
		}
	default:
		err = fmt.Errorf("%v gave no verdict, or no principal with it", a.program)
	}
	return module.Principal{}, err
}

type userManager struct{ authenticator }

type usersClient = pluginv1.UserManagerClient

func read[Response any](ctx context.Context, u userManager, send func(context.Context, usersClient) (*Response, error)) (*Response, error) {
	return call(ctx, u.supervisor, limits.Call, wire.StatusNotAccepted, func(ctx context.Context, r *run) (*Response, error) {
		return send(ctx, pluginv1.NewUserManagerClient(r.conn))
	})
}

// write lends the call the receipt in ctx.
func write[Response any](ctx context.Context, u userManager, send func(context.Context, usersClient, uint64) (*Response, error)) (*Response, error) {
	return call(ctx, u.supervisor, limits.Call, wire.StatusOutcomeUnknown, func(ctx context.Context, r *run) (*Response, error) {
		receipt, settle, err := r.services.lend(ctx)
		if err != nil {
			return nil, err
		}
		defer settle()
		return send(ctx, pluginv1.NewUserManagerClient(r.conn), receipt)
	})
}

func (u userManager) Users(ctx context.Context) ([]module.User, error) {
	response, err := read(ctx, u, func(ctx context.Context, c usersClient) (*pluginv1.ListUsersResponse, error) {
		return c.ListUsers(ctx, &pluginv1.ListUsersRequest{})
	})
	return bridge.Map(response.GetUsers(), bridge.DecodeUser), err
}

func (u userManager) User(ctx context.Context, user wire.Identifier) (module.User, error) {
	response, err := read(ctx, u, func(ctx context.Context, c usersClient) (*pluginv1.GetUserResponse, error) {
		return c.GetUser(ctx, &pluginv1.GetUserRequest{User: bridge.EncodeUserRef(user)})
	})
	return bridge.DecodeUser(response.GetUser()), err
}

func (u userManager) CreateUser(ctx context.Context, user module.User, password module.Secret) (module.User, error) {
	response, err := write(ctx, u, func(ctx context.Context, c usersClient, receipt uint64) (*pluginv1.CreateUserResponse, error) {
		return c.CreateUser(ctx, &pluginv1.CreateUserRequest{Receipt: receipt, User: bridge.EncodeUser(user), Password: []byte(password)})
	})
	return bridge.DecodeUser(response.GetUser()), err
}

func (u userManager) UpdateUser(ctx context.Context, user wire.Identifier, update module.UserUpdate) error {
	_, err := write(ctx, u, func(ctx context.Context, c usersClient, receipt uint64) (*pluginv1.UpdateUserResponse, error) {
		return c.UpdateUser(ctx, &pluginv1.UpdateUserRequest{
			Receipt: receipt, User: bridge.EncodeUserRef(user), Name: update.Name, Status: pluginv1.UserStatus(update.Status), BySelf: update.BySelf,
		})
	})
	return err
}

func (u userManager) SetGrants(ctx context.Context, user wire.Identifier, grants []module.Grant) error {
	_, err := write(ctx, u, func(ctx context.Context, c usersClient, receipt uint64) (*pluginv1.SetGrantsResponse, error) {
		return c.SetGrants(ctx, &pluginv1.SetGrantsRequest{Receipt: receipt, User: bridge.EncodeUserRef(user), Grants: bridge.Map(grants, bridge.EncodeGrant)})
	})
	return err
}

func (u userManager) ChangePassword(ctx context.Context, user wire.Identifier, current, next module.Secret) error {
	_, err := write(ctx, u, func(ctx context.Context, c usersClient, receipt uint64) (*pluginv1.ChangePasswordResponse, error) {
		return c.ChangePassword(ctx, &pluginv1.ChangePasswordRequest{Receipt: receipt, User: bridge.EncodeUserRef(user), Current: []byte(current), Next: []byte(next)})
	})
	return err
}

func (u userManager) SetPassword(ctx context.Context, user wire.Identifier, password module.Secret, dryRun bool) (differs bool, err error) {
	response, err := write(ctx, u, func(ctx context.Context, c usersClient, _ uint64) (*pluginv1.SetPasswordResponse, error) {
		return c.SetPassword(ctx, &pluginv1.SetPasswordRequest{User: bridge.EncodeUserRef(user), Password: []byte(password), DryRun: dryRun})
	})
	if errors.Is(err, errors.ErrUnsupported) {
		err = wire.StatusFeatureUnavailable
	}
	return response.GetDiffers(), err
}

func (u userManager) DeleteUser(ctx context.Context, user wire.Identifier) error {
	_, err := write(ctx, u, func(ctx context.Context, c usersClient, receipt uint64) (*pluginv1.DeleteUserResponse, error) {
		return c.DeleteUser(ctx, &pluginv1.DeleteUserRequest{Receipt: receipt, User: bridge.EncodeUserRef(user)})
	})
	return err
}

func (u userManager) Tokens(ctx context.Context, userID uint32) ([]module.Token, error) {
	response, err := read(ctx, u, func(ctx context.Context, c usersClient) (*pluginv1.ListTokensResponse, error) {
		return c.ListTokens(ctx, &pluginv1.ListTokensRequest{UserId: userID})
	})
	return bridge.Map(response.GetTokens(), bridge.DecodeToken), err
}

func (u userManager) CreateToken(ctx context.Context, userID uint32, token module.Token) (module.Secret, error) {
	response, err := write(ctx, u, func(ctx context.Context, c usersClient, receipt uint64) (*pluginv1.CreateTokenResponse, error) {
		return c.CreateToken(ctx, &pluginv1.CreateTokenRequest{Receipt: receipt, UserId: userID, Token: bridge.EncodeToken(token)})
	})
	return module.Secret(response.GetSecret()), err
}

func (u userManager) DeleteToken(ctx context.Context, userID uint32, name string) error {
	_, err := write(ctx, u, func(ctx context.Context, c usersClient, receipt uint64) (*pluginv1.DeleteTokenResponse, error) {
		return c.DeleteToken(ctx, &pluginv1.DeleteTokenRequest{Receipt: receipt, UserId: userID, Name: name})
	})
	return err
}
