package broker

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/galgo-mq/galgo/broker/internal/host"
	"github.com/galgo-mq/galgo/sdk/module"
)

var validPrefix = regexp.MustCompile(`^/\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$`)

// mountsOf lists what the handlers among instances serve.
func mountsOf(instances []*host.Instance) (mounts []module.Mount, _ error) {
	for _, instance := range ofKind(instances, module.KindHandler) {
		handler := instance.Module.(module.Handler)
		mount := module.Mount{ID: instance.Config.ID(), Prefix: handler.Prefix(), Handler: handler}
		first := slices.IndexFunc(mounts, func(other module.Mount) bool { return other.Prefix == mount.Prefix })
		switch {
		case mount.Prefix == "":
		case !validPrefix.MatchString(mount.Prefix):
			return nil, fmt.Errorf(`%s: its prefix must be one path segment, such as "/ui", not %.60q`, mount.ID, mount.Prefix)
		case first >= 0:
			return nil, fmt.Errorf("%s and %s both serve %s; give one of them another path", mounts[first].ID, mount.ID, mount.Prefix)
		default:
			mounts = append(mounts, mount)
		}
	}
	return mounts, nil
}
