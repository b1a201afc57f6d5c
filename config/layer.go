package config

import (
	"errors"

	"github.com/galgo-mq/galgo/config/internal/schema"
)

// layer is what one source says: values by section path, then by key. It is a
// koanf.Provider.
type layer map[string]map[string]schema.Value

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
