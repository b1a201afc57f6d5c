package config

import (
	"errors"

	"github.com/galgo-mq/galgo/config/internal/schema"
)

// given is what sources say of one section, by key.
type given map[string]schema.Value

// layer is what one source says, by section path. It is a koanf.Provider.
type layer map[string]given

func (l layer) of(s *section) given {
	if l[s.path()] == nil {
		l[s.path()] = given{}
	}
	return l[s.path()]
}

func (l layer) Read() (map[string]any, error) {
	tree := map[string]any{}
	for path, values := range l {
		branch := map[string]any{}
		for key, value := range values {
			branch[key] = value
		}
		tree[path] = branch
	}
	return tree, nil
}

func (layer) ReadBytes() ([]byte, error) { return nil, errors.ErrUnsupported }
