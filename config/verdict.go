package config

import (
	"errors"

	"github.com/galgo-mq/galgo/sdk/module"
)

// validate returns the mistakes in c. A module may quote a secret in one, so
// those are taken out.
func validate(c module.Config) []*module.SettingError {
	found := settingErrors(c.Validate())
	if len(found) == 0 {
		return nil
	}
	hider := secretHider(c)
	for i, wrong := range found {
		found[i] = &module.SettingError{Key: wrong.Key, Err: hide(hider, wrong.Err)}
	}
	return found
}

// settingErrors takes apart what a module's Validate returned. A mistake that
// names no setting gets an empty key.
func settingErrors(err error) []*module.SettingError {
	if err == nil {
		return nil
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var all []*module.SettingError
		for _, part := range joined.Unwrap() {
			all = append(all, settingErrors(part)...)
		}
		return all
	}
	if wrong, ok := errors.AsType[*module.SettingError](err); ok {
		return []*module.SettingError{wrong}
	}
	return []*module.SettingError{{Err: err}}
}
