package wire

// PeekDialect returns the version that opens a login or bind body. It may be
// one that Galgo does not speak.
func PeekDialect(body []byte) (Dialect, bool) {
	if len(body) < 4 {
		return 0, false
	}
	return Dialect(le.Uint32(body)), true
}

// SDK says which library a client uses.
type SDK struct {
	Name, Version string
}

func (s *SDK) code(c *coder) {
	dialect := uint32(c.dialect)
	c.u32(&dialect)
	c.require(dialect == uint32(c.dialect))
	c.name(&s.Name)
	c.name(&s.Version)
}

// BindSecret lets further connections join a session. The client makes one
// for each client id.
type BindSecret [32]byte

// Login opens a session: with a password, or with a token if Username is empty.
type Login struct {
	SDK        SDK
	BindSecret BindSecret // 0.12 only
	Username   string
	// Secret is the password or the token.
	Secret string
	// Context holds a token that is too long for Secret, if that and Username
	// are empty. With all three empty, the login is by the client's certificate.
	Context string
}

func (l *Login) code(c *coder) {
	l.SDK.code(c)
	if c.native() {
		c.fixed(l.BindSecret[:])
	}
	if l.Username != "" || c.decoding && isPasswordLogin(*c) {
		c.name(&l.Username)
	}
	c.text8(&l.Secret)
	c.text32(&l.Context)
}

// isPasswordLogin tells the two logins apart, as their headers are the same.
// Demanding an exact fit keeps a token with a context from passing as one.
func isPasswordLogin(trial coder) bool {
	var l Login
	trial.name(&l.Username)
	trial.text8(&l.Secret)
	trial.text32(&l.Context)
	trial.end()
	return trial.err == nil
}

// Bind joins a connection to a live session. It is 0.12 only.
type Bind struct {
	SDK    SDK
	Client ClientID
	// Session is 0 to ask which session the client's login got.
	Session    uint64
	Watermark  uint64
	BindSecret BindSecret
}

func (b *Bind) code(c *coder) {
	b.SDK.code(c)
	c.fixed(b.Client[:])
	c.u64(&b.Session)
	c.u64(&b.Watermark)
	c.fixed(b.BindSecret[:])
}

// LoggedIn answers a login or a bind.
type LoggedIn struct {
	UserID        uint32
	Session       uint64
	Dialect       Dialect
	ServerVersion string
}

func (l *LoggedIn) code(c *coder) {
	c.u32(&l.UserID)
	c.u64(&l.Session)
	c.u32((*uint32)(&l.Dialect))
	c.name(&l.ServerVersion)
}
