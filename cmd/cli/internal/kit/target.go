package kit

import (
	"cmp"
	"os"
	"strings"

	"github.com/galgo-mq/galgo/cmd/cli/internal/contexts"
)

const defaultUser = "galgo"

// target is the broker and the login that flags, variables and a context add up to.
type target struct {
	contexts.Context
	// saved names the context, if one has a part in it.
	saved string
}

func variables() contexts.Context {
	return contexts.Context{
		Addr:  os.Getenv("GALGO_ADDR"),
		Login: contexts.Login{User: os.Getenv("GALGO_USER"), Password: os.Getenv("GALGO_PASSWORD"), Token: os.Getenv("GALGO_TOKEN")},
		TLS: contexts.TLS{
			CA: os.Getenv("GALGO_TLS_CA"), Cert: os.Getenv("GALGO_TLS_CERT"), Key: os.Getenv("GALGO_TLS_KEY"),
			ServerName: os.Getenv("GALGO_TLS_SERVER_NAME"),
		},
	}
}

// resolve lets flags beat variables, and those beat the current context. One
// that a flag names beats the variables, which can only supply a missing secret.
func resolve(flags contexts.Context, named string) (t target, err error) {
	if flags.Token != "" && flags.User+flags.Password != "" {
		return t, Usagef("give --token, or --user and --password, not both")
	}
	env := variables()
	// A saved secret goes to another address only if the user names both.
	if named != "" || flags.Addr+env.Addr == "" {
		if t, err = loadContext(cmp.Or(named, os.Getenv("GALGO_CONTEXT"))); err != nil {
			return t, err
		}
	}
	if named != "" {
		secrets := contexts.Login{Password: env.Password, Token: env.Token}
		if t.User != "" {
			secrets.Token = ""
		}
		if env = (contexts.Context{}); t.Password+t.Token+t.TLS.Cert == "" || flags.User != "" && flags.User != t.User {
			env.Login = secrets
		}
	}
	given := over(flags, env)
	if given.Token != "" && given.Password != "" {
		return t, Usagef("both GALGO_TOKEN and GALGO_PASSWORD are set: unset one, or choose with a flag")
	}
	if given.User != "" && given.User != cmp.Or(t.User, defaultUser) {
		t.Password = "" // it is another user's
	}
	t.Context = over(given, t.Context)
	t.Addr = cmp.Or(t.Addr, defaultAddr)
	return t, nil
}

// over lets upper choose the way to log in, and lower complete it.
func over(upper, lower contexts.Context) contexts.Context {
	switch {
	case upper.Login == contexts.Login{}:
		upper.Login = lower.Login
	case upper.Token == "":
		upper.User, upper.Password = cmp.Or(upper.User, lower.User), cmp.Or(upper.Password, lower.Password)
	}
	upper.Addr = cmp.Or(upper.Addr, lower.Addr)
	upper.TLS = contexts.TLS{
		CA: cmp.Or(upper.TLS.CA, lower.TLS.CA), Cert: cmp.Or(upper.TLS.Cert, lower.TLS.Cert), Key: cmp.Or(upper.TLS.Key, lower.TLS.Key),
		ServerName: cmp.Or(upper.TLS.ServerName, lower.TLS.ServerName),
	}
	return upper
}

// loadContext returns the current one for an empty name, which may be none.
func loadContext(name string) (target, error) {
	file, err := contexts.Load()
	if err != nil {
		return target{}, err
	}
	name = cmp.Or(name, file.Current)
	saved, found := file.Contexts[name]
	if name != "" && !found {
		return target{}, NoContext(file, name)
	}
	return target{saved, name}, nil
}

// NoContext is the error for a name that file lacks.
func NoContext(file *contexts.File, name string) error {
	if len(file.Contexts) == 0 {
		return Failf(ExitNotFound, "there is no context %q; make one with `galgo context save`", name)
	}
	return Failf(ExitNotFound, "there is no context %q, only %s", name, strings.Join(file.Names(), ", "))
}
