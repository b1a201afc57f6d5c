package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// CreateUser creates a user, active unless its Status says otherwise. It fails
// with wire.StatusUserExists if the name is taken.
func (c *Client) CreateUser(ctx context.Context, user wire.CreateUser) (created wire.UserDetails, err error) {
	cmd := userCommand("create user", wire.CommandCreateUser, user.Name, &created)
	user.Status = cmp.Or(user.Status, wire.UserActive)
	cmd.statusText(user.Status)
	cmd.checkPassword(user.Password)
	user.Permissions = cmd.permissions(user.Permissions)
	cmd.body = &user
	err = c.run(ctx, cmd)
	return created, err
}

// User describes a user and its rights. If there is none of that name, it fails
// with wire.StatusNotFound.
func (c *Client) User(ctx context.Context, user string) (details wire.UserDetails, err error) {
	cmd := userCommand("get user", wire.CommandGetUser, user, &details)
	cmd.ifEmpty = notFound("user")
	err = c.run(ctx, cmd)
	return details, err
}

// UserByID is [Client.User] for an id, such as the one that [Client.Me] gives.
func (c *Client) UserByID(ctx context.Context, id uint32) (details wire.UserDetails, err error) {
	err = c.run(ctx, command{
		action: fmt.Sprint("get user ", id), code: wire.CommandGetUser,
		body: &wire.UserRef{User: wire.Identifier{ID: id}}, reply: &details, ifEmpty: notFound("user"),
	})
	return details, err
}

// Users lists the users.
func (c *Client) Users(ctx context.Context) ([]wire.User, error) {
	var list wire.UserList
	err := c.run(ctx, command{action: "list users", code: wire.CommandListUsers, reply: &list})
	return list, err
}

// RenameUser gives a user a new name. If that is the client's own user, the
// client logs in under the new name from then on.
func (c *Client) RenameUser(ctx context.Context, user, name string) error {
	cmd := userCommand("rename user", wire.CommandUpdate, user, nil)
	cmd.check(checkName("user", name))
	cmd.body = &wire.Update{Scope: wire.ScopeUser, User: wire.Identifier{Name: user}, Set: oneOption("username", name)}
	return c.changeUser(ctx, cmd, user, func(own *credentials) { own.username = name })
}

// SetUserStatus lets a user log in, or ends its sessions and keeps it out.
func (c *Client) SetUserStatus(ctx context.Context, user string, status wire.UserStatus) error {
	cmd := userCommand("set the status of user", wire.CommandUpdate, user, nil)
	cmd.body = &wire.Update{Scope: wire.ScopeUser, User: wire.Identifier{Name: user}, Set: oneOption("status", cmd.statusText(status))}
	return c.run(ctx, cmd)
}

// SetPermissions replaces all of a user's rights. nil leaves it none.
func (c *Client) SetPermissions(ctx context.Context, user string, permissions *wire.Permissions) error {
	cmd := userCommand("set the permissions of user", wire.CommandUpdatePermissions, user, nil)
	cmd.body = &wire.UpdatePermissions{UserRef: namedUser(user), Permissions: cmd.permissions(permissions)}
	return c.run(ctx, cmd)
}

// ChangePassword needs the user's current password, whoever asks. If that is the
// client's own user, the client logs in with the new one from then on.
func (c *Client) ChangePassword(ctx context.Context, user, current, next string) error {
	cmd := userCommand("change the password of user", wire.CommandChangePassword, user, nil)
	cmd.checkPassword(current)
	cmd.checkPassword(next)
	cmd.body = &wire.ChangePassword{UserRef: namedUser(user), Current: current, New: next}
	return c.changeUser(ctx, cmd, user, func(own *credentials) { own.secret = next })
}

// SetPassword gives a user a password without the old one, and ends the sessions
// that the old one opened. It says whether the two differed; if not, nothing
// changes. It takes ManageUsers and every right of that user, who cannot be root.
func (c *Client) SetPassword(ctx context.Context, request wire.SetPassword) (differed bool, err error) {
	var reply wire.PasswordSet
	cmd := userCommand("set the password of user", wire.CommandSetPassword, request.User, &reply)
	cmd.checkPassword(request.Password)
	cmd.body, cmd.noReceipt = &request, !request.DryRun
	err = c.changeUser(ctx, cmd, request.User, func(own *credentials) {
		if !request.DryRun {
			own.secret = request.Password
		}
	})
	return reply.Differed, err
}

func (c *Client) changeUser(ctx context.Context, cmd command, user string, change func(own *credentials)) error {
	if err := c.run(ctx, cmd); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.credentials.username == user {
		change(&c.credentials)
	}
	return nil
}

// DeleteUser deletes a user, with its sessions and tokens.
func (c *Client) DeleteUser(ctx context.Context, user string) error {
	return c.run(ctx, userCommand("delete user", wire.CommandDeleteUser, user, nil))
}

// CreateToken returns the secret of a new personal access token, for [Token].
// It carries the rights of the client's user, and is never shown again. With a
// lifetime of 0 it does not expire.
func (c *Client) CreateToken(ctx context.Context, name string, lifetime time.Duration) (string, error) {
	var token wire.TokenSecret
	cmd := command{action: "create token " + name, code: wire.CommandCreateToken, reply: &token, invalid: checkName("token", name)}
	if lifetime != 0 && lifetime < time.Microsecond {
		cmd.check(fmt.Errorf("a lifetime of %v is too short; 0 means no expiry", lifetime))
	}
	cmd.body = &wire.CreateToken{Name: name, LifetimeMicros: uint64(lifetime.Microseconds())}
	err := c.run(ctx, cmd)
	return token.Secret, err
}

// Tokens lists the tokens of the client's user.
func (c *Client) Tokens(ctx context.Context) ([]wire.Token, error) {
	var list wire.TokenList
	err := c.run(ctx, command{action: "list tokens", code: wire.CommandListTokens, reply: &list})
	return list, err
}

// DeleteToken deletes one of the tokens of the client's user.
func (c *Client) DeleteToken(ctx context.Context, name string) error {
	return c.run(ctx, command{action: "delete token " + name, code: wire.CommandDeleteToken, body: &wire.TokenRef{Name: name}, invalid: checkName("token", name)})
}

func (cmd *command) checkPassword(password string) {
	if !isShortText(password) {
		cmd.check(fmt.Errorf("%w, in UTF-8", wire.StatusInvalidPassword))
	}
}

func (cmd *command) statusText(status wire.UserStatus) string {
	switch status {
	case wire.UserActive:
		return "active"
	case wire.UserInactive:
		return "inactive"
	}
	cmd.check(wire.StatusInvalidUserStatus)
	return ""
}

// permissions returns a copy in the protocol's order, which is by id.
func (cmd *command) permissions(given *wire.Permissions) *wire.Permissions {
	if given == nil {
		return nil
	}
	streams := slices.Clone(given.Streams)
	slices.SortFunc(streams, func(a, b wire.StreamPermissions) int { return cmp.Compare(a.ID, b.ID) })
	for i, stream := range streams {
		if stream.Rights%wire.ManageStreams != 0 {
			cmd.check(fmt.Errorf("stream %d: rights over servers or users can only be global", stream.ID))
		}
		streams[i].Topics = slices.Clone(stream.Topics)
		slices.SortFunc(streams[i].Topics, func(a, b wire.TopicPermissions) int { return cmp.Compare(a.ID, b.ID) })
		for _, topic := range stream.Topics {
			if topic.Rights%wire.ManageTopics != 0 {
				cmd.check(fmt.Errorf("topic %d of stream %d: rights over servers, users or streams do not apply to a topic", topic.ID, stream.ID))
			}
		}
	}
	return &wire.Permissions{Global: given.Global, Streams: streams}
}
