package wire

// Galgo's commands for monitoring.
const (
	CommandMetrics Command = 0x47000030 + iota // no body; Prometheus's text format
	CommandProfile                             // 0.12: Profile; a file for `go tool pprof`
)

// ProfileKind names one of the Go runtime's profiles.
type ProfileKind string

// The kinds.
const (
	ProfileCPU       ProfileKind = "cpu"
	ProfileMutex     ProfileKind = "mutex"
	ProfileBlock     ProfileKind = "block"
	ProfileHeap      ProfileKind = "heap"
	ProfileAllocs    ProfileKind = "allocs"
	ProfileGoroutine ProfileKind = "goroutine"
)

// ProfileKinds returns all of them.
func ProfileKinds() []ProfileKind {
	return []ProfileKind{ProfileCPU, ProfileMutex, ProfileBlock, ProfileHeap, ProfileAllocs, ProfileGoroutine}
}

// IsTimed says whether the kind is sampled for a while, and not read at once.
func (k ProfileKind) IsTimed() bool { return k == ProfileCPU || k == ProfileMutex || k == ProfileBlock }

// MaxProfileSeconds is the longest that a profile is sampled.
const MaxProfileSeconds = 300

// Profile asks for a profile of the broker's process.
type Profile struct {
	Kind ProfileKind `json:"kind"`
	// Seconds is at least 1 for a timed kind, and 0 for any other.
	Seconds uint32 `json:"seconds,omitempty"`
}

func (p *Profile) code(c *coder) { codeJSON(c, p) }
