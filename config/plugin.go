package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Plugin says how to run a transport, auth or tiering module in a child process.
type Plugin struct {
	// Command is empty for one of this build's own modules.
	Command string                   `setting:"command" help:"The plugin program. Without it, the child runs this build's own module."`
	Args    []string                 `setting:"args" help:"The program's arguments. Other users of the machine can see them, so put secrets in env."`
	SHA256  string                   `setting:"sha256" help:"The checksum that the program must have, in hexadecimal."`
	Env     map[string]module.Secret `setting:"env" help:"Variables for the child, whose environment is otherwise clean."`
}

const pluginKey = "plugin"

var (
	validSHA256   = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
	validVariable = regexp.MustCompile(`^[^=\x00]+$`)

	errNoPlugin = errors.New("only a transport, auth or tiering module can run as a plugin")
)

type pluginKeys struct {
	Plugin *Plugin `setting:"plugin" help:"Runs the module in a child process."`
}

func (k *pluginKeys) Validate() error {
	p := k.Plugin
	if p == nil {
		return nil
	}
	var errs []error
	refuse := func(key string, wrong bool, rule string) {
		if wrong {
			errs = append(errs, &module.SettingError{Key: joinKey(pluginKey, key), Err: errors.New(rule)})
		}
	}
	refuse("command", strings.ContainsAny(p.Command, "\x00\t\n\r"), `has a control character; in a file, write \\ for a backslash`)
	refuse("args", p.Command == "" && len(p.Args) > 0, "needs a command")
	refuse("sha256", p.Command == "" && p.SHA256 != "", "needs a command")
	refuse("sha256", p.Command != "" && p.SHA256 != "" && !validSHA256.MatchString(p.SHA256), "must be 64 hexadecimal digits, as sha256sum prints them")
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		refuse("env", !validVariable.MatchString(name), "the name of a variable cannot be empty or have an = in it")
	}
	return errors.Join(errs...)
}

func canBePlugin(kind module.Kind) bool {
	return kind == module.KindTransport || kind == module.KindAuth || kind == module.KindTiering
}

// isProgram says whether the module comes from a program other than this one.
func (m Module) isProgram() bool { return m.Plugin != nil && m.Plugin.Command != "" }

func errTwoModules(m Module) error {
	return fmt.Errorf("two modules are named %s.%s, this build's and the program %s; give the block another name, or remove its command",
		m.Kind, m.Name, m.Plugin.Command)
}

// identify finds the module of a block, once every file has had its say on
// `plugin`. Without one, only the broker's keys in the block can be checked.
func (l *loader) identify(s *section) {
	given := l.given(s)
	keys, sound := decodePlugin(s, given)
	s.instance.Plugin = keys.Plugin
	command, hasCommand := given[pluginKey+".command"]
	pin, hasPin := given[pluginKey+".sha256"]
	entry, found := l.modules.find(s.instance.Kind, s.instance.Name)
	switch {
	case found && command.Form != schema.Broken && s.instance.isProgram():
		s.mistakes.Addf(command.At, "%w", errTwoModules(s.instance))
	case hasPin && pin.Form != schema.Broken && pin.Text == "":
		// An empty variable must not quietly switch the check off.
		s.wrong(pin.At, "plugin.sha256", errors.New("is empty"))
	case hasCommand && !sound:
		if l.src.Offline {
			s.skip(command.At, "", "its plugin program was not run")
		}
	case !hasCommand && found:
		s.adopt(entry)
	case !hasCommand:
		s.mistakes.Addf(s.nameAt, "%w", l.modules.errUnknown(s.instance.Kind, s.instance.Name))
	case !s.instance.isProgram():
		// An empty variable must not quietly pick another module.
		s.wrong(command.At, "plugin.command", errors.New("is empty"))
	case !validLabel.MatchString(s.instance.Name):
		s.mistakes.Addf(s.nameAt, "the name of a module %s", labelRule)
	case l.src.Offline:
		s.skip(command.At, "", fmt.Sprintf("its plugin program %s was not run", keys.Plugin.Command))
	default:
		if entry, err := l.askProgram(s.instance); err != nil {
			s.wrong(command.At, "", hide(secretHider(keys), err))
		} else {
			s.adopt(entry)
		}
	}
}

// decodePlugin also says whether the block is safe to act on. Its mistakes are
// reported later, with those of the other keys.
func decodePlugin(s *section, given given) (keys *pluginKeys, sound bool) {
	keys = s.fill(pluginPart, given).(*pluginKeys)
	sound = keys.Validate() == nil && !s.badPlugin
	for _, value := range given {
		sound = sound && value.Form != schema.Broken
	}
	return keys, sound
}

func (l *loader) askProgram(instance Module) (available, error) {
	if l.src.Plugins == nil {
		return available{}, errors.New("nothing here can run a plugin program; set Sources.Plugins")
	}
	factory, err := l.src.Plugins(instance)
	if err != nil {
		return available{}, err
	}
	if factory.Kind() != instance.Kind {
		return available{}, fmt.Errorf("the program %s is the module %s, so its block is %s %q { ... }",
			instance.Plugin.Command, factory.ID(), factory.Kind(), factory.Name())
	}
	entry, err := inspect(factory)
	if err != nil {
		return available{}, fmt.Errorf("the program %s is faulty: %w", instance.Plugin.Command, err)
	}
	return entry, nil
}
