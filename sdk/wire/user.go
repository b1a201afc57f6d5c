package wire

// UserStatus says whether a user may log in.
type UserStatus uint8

// The statuses of a user.
const (
	UserActive UserStatus = iota + 1
	UserInactive
)

// UserRef names a user.
type UserRef struct {
	User Identifier
}

func (r *UserRef) code(c *coder) { r.User.code(c) }

// CreateUser asks for a new user. With nil Permissions it has no rights.
type CreateUser struct {
	Name, Password string
	Status         UserStatus
	Permissions    *Permissions
	Options        []Option
}

func (u *CreateUser) code(c *coder) {
	c.name(&u.Name)
	c.text8(&u.Password)
	c.u8((*uint8)(&u.Status))
	c.permissions(&u.Permissions)
	c.options(&u.Options)
}

// UpdateUser changes a user's name and status, unless they are zero. It is
// 0.11 only.
type UpdateUser struct {
	UserRef
	Name    string
	Status  UserStatus
	Options []Option
}

func (u *UpdateUser) code(c *coder) {
	u.UserRef.code(c)
	if c.flag(u.Name != "") {
		c.name(&u.Name)
	}
	if c.flag(u.Status != 0) {
		if c.u8((*uint8)(&u.Status)); u.Status == 0 {
			c.fail(StatusInvalidUserStatus)
		}
	}
	c.options(&u.Options)
}

// UpdatePermissions replaces all of a user's rights.
type UpdatePermissions struct {
	UserRef
	Permissions *Permissions
}

func (u *UpdatePermissions) code(c *coder) {
	u.UserRef.code(c)
	c.permissions(&u.Permissions)
}

// ChangePassword needs the user's current password, whoever asks.
type ChangePassword struct {
	UserRef
	Current, New string
}

func (p *ChangePassword) code(c *coder) {
	p.UserRef.code(c)
	c.text8(&p.Current)
	c.text8(&p.New)
}

// User describes a user.
type User struct {
	ID        uint32
	CreatedAt uint64
	Status    UserStatus
	Name      string
	// Options were given at creation, and Derived (0.12 only) were filled in.
	Options, Derived []Option
}

func (u *User) code(c *coder) {
	c.u32(&u.ID)
	c.u64(&u.CreatedAt)
	c.u8((*uint8)(&u.Status))
	c.name(&u.Name)
	c.options32(&u.Options)
	if c.native() {
		c.options32(&u.Derived)
	}
}

// UserList describes every user.
type UserList []User

func (l *UserList) code(c *coder) { untilEnd(c, (*[]User)(l)) }

// UserDetails describes a user and its rights.
type UserDetails struct {
	User
	Permissions *Permissions
}

func (d *UserDetails) code(c *coder) {
	d.User.code(c)
	if c.permissions(&d.Permissions); d.Permissions == nil {
		c.fixed(make([]byte, 3)) // here "absent" takes four bytes
	}
}

// CreateToken asks for a personal access token of the caller's.
type CreateToken struct {
	Name string
	// LifetimeMicros is 0, or the highest number, for a token that never expires.
	LifetimeMicros uint64
}

func (t *CreateToken) code(c *coder) {
	c.name(&t.Name)
	c.u64(&t.LifetimeMicros)
}

// TokenSecret is a new token, which the broker never shows again.
type TokenSecret struct {
	Secret string
}

func (t *TokenSecret) code(c *coder) { c.name(&t.Secret) }

// TokenRef names one of the caller's tokens.
type TokenRef struct {
	Name string
}

func (r *TokenRef) code(c *coder) { c.name(&r.Name) }

// Token describes a personal access token.
type Token struct {
	Name string
	// ExpiresAt is 0 if it never does.
	ExpiresAt uint64
}

func (t *Token) code(c *coder) {
	c.name(&t.Name)
	c.u64(&t.ExpiresAt)
}

// TokenList describes the caller's tokens.
type TokenList []Token

func (l *TokenList) code(c *coder) { untilEnd(c, (*[]Token)(l)) }
