package module

// Config is a pointer to the struct that holds a module's settings. That
// struct is their one description: decoding, validation and `galgo modules`
// all derive from it.
//
// A field is a setting if it has a `setting:"key"` tag, and its `help` tag
// says what it does. It may be a string, a [Secret], a bool, a number, a
// time.Duration, a [Size], a slice of strings, a type with both MarshalText and
// UnmarshalText, or a struct (or pointer to one, if optional) for a nested
// block. A map from strings to structs is a block that is repeated with labels,
// and a map from strings to single values is written { name = value }.
//
// An `env:"NAME"` tag names one more variable that sets the field. Keys are
// lower-case words joined by underscores; "user" and "plugin" are the broker's.
type Config interface {
	// Validate checks the settings and does no I/O. Return a [SettingError]
	// to have the mistake shown with its place in the file, and join several
	// with errors.Join.
	Validate() error
}

// SettingError is a mistake in one setting.
type SettingError struct {
	// Key is the setting's key within the module's block, with dots between
	// nested blocks.
	Key string
	Err error
}

func (e *SettingError) Error() string { return e.Key + ": " + e.Err.Error() }

func (e *SettingError) Unwrap() error { return e.Err }

// Secret is a string that hides itself when it is printed. Convert it to a
// string to use it.
type Secret string

const hidden = "(secret)"

func (Secret) String() string { return hidden }

// GoString hides the secret from the %#v verb.
func (Secret) GoString() string { return hidden }

// MarshalJSON hides the secret from JSON logs.
func (Secret) MarshalJSON() ([]byte, error) { return []byte(`"` + hidden + `"`), nil }
