package wire

// SetPassword gives a user a password, unless it has that one already. Unlike
// ChangePassword it needs no old one, and so is for administrators.
type SetPassword struct {
	User     string `json:"user"`
	Password string `json:"password"`
	// DryRun only compares.
	DryRun bool `json:"dry_run,omitempty"`
}

func (s *SetPassword) code(c *coder) { codeStrictJSON(c, s) }

// PasswordSet is the JSON reply to CommandSetPassword.
type PasswordSet struct {
	// Differed says that the user had another password.
	Differed bool `json:"differed"`
}

func (p *PasswordSet) code(c *coder) { codeJSON(c, p) }
