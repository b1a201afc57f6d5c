package bridge

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

// typePrefix is all that sets the two spellings of a type apart, besides their case.
const typePrefix = "SETTING_TYPE_"

func EncodeSetting(s module.Setting) *pluginv1.Setting {
	return &pluginv1.Setting{
		Key: s.Key, Type: pluginv1.SettingType(pluginv1.SettingType_value[typePrefix+strings.ToUpper(string(s.Type))]),
		Help: s.Help, DefaultItems: s.Default, Variable: s.Variable, Secret: s.Secret, Optional: s.Optional,
	}
}

func DecodeSetting(s *pluginv1.Setting) module.Setting {
	return module.Setting{
		Key: s.Key, Type: module.SettingType(strings.ToLower(strings.TrimPrefix(s.Type.String(), typePrefix))),
		Help: s.Help, Default: s.DefaultItems, Variable: s.Variable, Secret: s.Secret, Optional: s.Optional,
	}
}

func EncodeValues(values module.Values) (encoded []*pluginv1.Value) {
	for key, items := range values {
		value := &pluginv1.Value{Key: key, Items: items}
		if !utf8.ValidString(strings.Join(items, " ")) {
			value.Items, value.BinaryItems = nil, Map(items, func(item string) []byte { return []byte(item) })
		}
		encoded = append(encoded, value)
	}
	return encoded
}

func DecodeValues(encoded []*pluginv1.Value) module.Values {
	values := module.Values{}
	for _, value := range encoded {
		values[value.Key] = append(Map(value.BinaryItems, func(item []byte) string { return string(item) }), value.Items...)
	}
	return values
}

// EncodeMistakes takes apart the error of a Validate.
func EncodeMistakes(err error) (mistakes []*pluginv1.Mistake) {
	if joined, is := err.(interface{ Unwrap() []error }); is {
		for _, part := range joined.Unwrap() {
			mistakes = append(mistakes, EncodeMistakes(part)...)
		}
	} else if wrong, is := errors.AsType[*module.SettingError](err); is {
		mistakes = append(mistakes, &pluginv1.Mistake{Key: wrong.Key, Message: Text(wrong.Err.Error())})
	} else if err != nil {
		mistakes = append(mistakes, &pluginv1.Mistake{Message: Text(err.Error())})
	}
	return mistakes
}

func DecodeMistakes(mistakes []*pluginv1.Mistake) error {
	return errors.Join(Map(mistakes, func(m *pluginv1.Mistake) error {
		if m.Key == "" {
			return errors.New(m.Message)
		}
		return &module.SettingError{Key: m.Key, Err: errors.New(m.Message)}
	})...)
}
