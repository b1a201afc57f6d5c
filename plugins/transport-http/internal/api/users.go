package api

import (
	"net/http"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func listUsers(c *call) ([]shape.User, error) {
	return ask(c, wire.CommandListUsers, nil, shape.UsersOf)
}

func getUser(c *call) (shape.UserDetails, error) {
	return find(c, wire.CommandGetUser, &wire.UserRef{User: c.item}, shape.UserDetailsOf, "user "+quote(c.item))
}

// getMe goes by name and id both: an outside identity's may be another user's here.
func getMe(c *call) (shape.UserDetails, error) {
	ctx, cancel := c.within(authTimeout)
	defer cancel()
	session, err := c.host.OpenSession(ctx, c.credential) // the caller's own may predate a new name
	if err != nil {
		return shape.UserDetails{}, c.explainCredential(err)
	}
	defer session.Close()
	me := session.Principal()
	c.item = wire.Identifier{ID: me.UserID}
	user, err := getUser(c)
	if err == nil && user.Username != me.Name || is(err, wire.StatusUnauthorized) {
		return shape.UserDetails{}, fault.HTTP(http.StatusNotFound, "the caller %q is not one of the broker's own users", me.Name)
	}
	return user, err
}

func createUser(c *call, body *shape.CreateUser) (created shape.UserDetails, err error) {
	request, err := body.Wire()
	if c.name = body.Username; err != nil {
		return created, err
	}
	created, err = ask(c, wire.CommandCreateUser, request, shape.UserDetailsOf)
	return created, c.blameOptions(blamePermissions(err), wire.ScopeUser, request.Options, nil)
}

func updateUser(c *call, patch *shape.Patch) (nothing, error) {
	return c.update(wire.ScopeUser, *patch)
}

func setPermissions(c *call, body *shape.SetPermissions) (nothing, error) {
	_, err := c.change(wire.CommandUpdatePermissions, &wire.UpdatePermissions{UserRef: wire.UserRef{User: c.item}, Permissions: body.Permissions.Wire()})
	return nothing{}, blamePermissions(err)
}

// blamePermissions corrects a reason that would name the path's stream or topic, of which there is none.
func blamePermissions(err error) error {
	switch {
	case is(err, wire.StatusStreamNotFound):
		return fault.New(wire.StatusStreamNotFound, "permissions.streams has the id of a stream that does not exist")
	case is(err, wire.StatusTopicNotFound):
		return fault.New(wire.StatusTopicNotFound, "permissions.streams has the id of a topic that does not exist")
	}
	return err
}

func changePassword(c *call, body *shape.ChangePassword) (nothing, error) {
	request, err := body.Wire(wire.UserRef{User: c.item})
	if err != nil {
		return nothing{}, err
	}
	return c.change(wire.CommandChangePassword, request)
}

func deleteUser(c *call) (nothing, error) {
	return c.change(wire.CommandDeleteUser, &wire.UserRef{User: c.item})
}

func listTokens(c *call) ([]shape.Token, error) {
	return ask(c, wire.CommandListTokens, nil, shape.TokensOf)
}

func createToken(c *call, body *shape.CreateToken) (shape.Secret, error) {
	request, err := body.Wire()
	if c.name = body.Name; err != nil {
		return shape.Secret{}, err
	}
	return ask(c, wire.CommandCreateToken, request, shape.SecretOf)
}

func deleteToken(c *call) (nothing, error) {
	return c.change(wire.CommandDeleteToken, &wire.TokenRef{Name: c.name})
}
