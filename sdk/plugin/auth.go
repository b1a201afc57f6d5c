package plugin

import (
	"context"
	"errors"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type authenticator struct {
	pluginv1.UnimplementedAuthenticatorServer
	runner *runner
}

func (a authenticator) Authenticate(ctx context.Context, request *pluginv1.AuthenticateRequest) (*pluginv1.AuthenticateResponse, error) {
	return serve(a.runner, func(auth module.Authenticator) (*pluginv1.AuthenticateResponse, error) {
		credential, err := bridge.DecodeCredential(request.Credential)
		if err != nil {
			return nil, err
		}
		switch principal, err := auth.Authenticate(ctx, credential); {
		case err == nil:
			return &pluginv1.AuthenticateResponse{Verdict: pluginv1.Verdict_VERDICT_ACCEPTED, Principal: bridge.EncodePrincipal(principal)}, nil
		case errors.Is(err, module.ErrNotMine):
			return &pluginv1.AuthenticateResponse{Verdict: pluginv1.Verdict_VERDICT_NOT_MINE}, nil
		case errors.Is(err, module.ErrBadCredential):
			return &pluginv1.AuthenticateResponse{Verdict: pluginv1.Verdict_VERDICT_REFUSED, Detail: bridge.Text(err.Error())}, nil
		default:
			return nil, err
		}
	})
}

type receiptKey struct{}

func withReceipt(ctx context.Context, receipt uint64) context.Context {
	return context.WithValue(ctx, receiptKey{}, receipt)
}

func receiptIn(ctx context.Context) uint64 {
	receipt, _ := ctx.Value(receiptKey{}).(uint64)
	return receipt
}

type userManager struct {
	pluginv1.UnimplementedUserManagerServer
	runner *runner
}

func (u userManager) ListUsers(ctx context.Context, _ *pluginv1.ListUsersRequest) (*pluginv1.ListUsersResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.ListUsersResponse, error) {
		all, err := users.Users(ctx)
		return &pluginv1.ListUsersResponse{Users: bridge.Map(all, bridge.EncodeUser)}, err
	})
}

func (u userManager) GetUser(ctx context.Context, r *pluginv1.GetUserRequest) (*pluginv1.GetUserResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.GetUserResponse, error) {
		user, err := users.User(ctx, bridge.DecodeUserRef(r.User))
		return &pluginv1.GetUserResponse{User: bridge.EncodeUser(user)}, err
	})
}

func (u userManager) CreateUser(ctx context.Context, r *pluginv1.CreateUserRequest) (*pluginv1.CreateUserResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.CreateUserResponse, error) {
		user, err := users.CreateUser(withReceipt(ctx, r.Receipt), bridge.DecodeUser(r.User), module.Secret(r.Password))
		return &pluginv1.CreateUserResponse{User: bridge.EncodeUser(user)}, err
	})
}

func (u userManager) UpdateUser(ctx context.Context, r *pluginv1.UpdateUserRequest) (*pluginv1.UpdateUserResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.UpdateUserResponse, error) {
		update := module.UserUpdate{Name: r.Name, Status: wire.UserStatus(r.Status), BySelf: r.BySelf}
		return &pluginv1.UpdateUserResponse{}, users.UpdateUser(withReceipt(ctx, r.Receipt), bridge.DecodeUserRef(r.User), update)
	})
}

func (u userManager) SetGrants(ctx context.Context, r *pluginv1.SetGrantsRequest) (*pluginv1.SetGrantsResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.SetGrantsResponse, error) {
		grants := bridge.Map(r.Grants, bridge.DecodeGrant)
		return &pluginv1.SetGrantsResponse{}, users.SetGrants(withReceipt(ctx, r.Receipt), bridge.DecodeUserRef(r.User), grants)
	})
}

func (u userManager) ChangePassword(ctx context.Context, r *pluginv1.ChangePasswordRequest) (*pluginv1.ChangePasswordResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.ChangePasswordResponse, error) {
		err := users.ChangePassword(withReceipt(ctx, r.Receipt), bridge.DecodeUserRef(r.User), module.Secret(r.Current), module.Secret(r.Next))
		return &pluginv1.ChangePasswordResponse{}, err
	})
}

func (u userManager) SetPassword(ctx context.Context, r *pluginv1.SetPasswordRequest) (*pluginv1.SetPasswordResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.SetPasswordResponse, error) {
		setter, can := users.(module.PasswordSetter)
		if !can {
			return nil, wire.StatusFeatureUnavailable
		}
		differs, err := setter.SetPassword(ctx, bridge.DecodeUserRef(r.User), module.Secret(r.Password), r.DryRun)
		return &pluginv1.SetPasswordResponse{Differs: differs}, err
	})
}

func (u userManager) DeleteUser(ctx context.Context, r *pluginv1.DeleteUserRequest) (*pluginv1.DeleteUserResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.DeleteUserResponse, error) {
		return &pluginv1.DeleteUserResponse{}, users.DeleteUser(withReceipt(ctx, r.Receipt), bridge.DecodeUserRef(r.User))
	})
}

func (u userManager) ListTokens(ctx context.Context, r *pluginv1.ListTokensRequest) (*pluginv1.ListTokensResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.ListTokensResponse, error) {
		tokens, err := users.Tokens(ctx, r.UserId)
		return &pluginv1.ListTokensResponse{Tokens: bridge.Map(tokens, bridge.EncodeToken)}, err
	})
}

func (u userManager) CreateToken(ctx context.Context, r *pluginv1.CreateTokenRequest) (*pluginv1.CreateTokenResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.CreateTokenResponse, error) {
		secret, err := users.CreateToken(withReceipt(ctx, r.Receipt), r.UserId, bridge.DecodeToken(r.Token))
		return &pluginv1.CreateTokenResponse{Secret: []byte(secret)}, err
	})
}

func (u userManager) DeleteToken(ctx context.Context, r *pluginv1.DeleteTokenRequest) (*pluginv1.DeleteTokenResponse, error) {
	return serve(u.runner, func(users module.UserManager) (*pluginv1.DeleteTokenResponse, error) {
		return &pluginv1.DeleteTokenResponse{}, users.DeleteToken(withReceipt(ctx, r.Receipt), r.UserId, r.Name)
	})
}
