package sim

import "math/rand/v2"

// chance has a stream for each source of chance, so that a new draw from one
// leaves the others' as they were.
type chance struct {
	tuning, workload, schedule, tasks, replies, upsets, disk, tearing, tiering *rand.Rand
}

func newChance(seed uint64) chance {
	seeds := rand.New(rand.NewPCG(seed, 0))
	stream := func() *rand.Rand { return rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64())) }
	return chance{stream(), stream(), stream(), stream(), stream(), stream(), stream(), stream(), stream()}
}

// profile is the character of one run. Each fault is absent from some runs, so
// that it cannot excuse what the others would show.
type profile struct {
	topics uint32
	// clientShare and clockShare are percentages of the steps. Tasks get the rest.
	clientShare, clockShare int
	// The rest are probabilities: of a client's action, a write and a message,
	admin, synced, large float64
	// of an answer or a file operation,
	nesting, dropReply, failOp, crashInOp float64
	// and of a step.
	crash, restart, hold, fillDisk, rest float64
	// tiering is that of a step, and failStore that of a get or a put.
	tiering, failStore float64
	// scarce makes descriptors run out.
	scarce bool
}

func newProfile(r *rand.Rand) profile {
	oneOf := func(values ...float64) float64 { return pick(r, values) }
	return profile{
		topics:      1 + r.Uint32N(3),
		clientShare: 35 + r.IntN(35),
		clockShare:  1 + r.IntN(10),
		admin:       oneOf(0.005, 0.02, 0.08),
		synced:      oneOf(0, 0.2, 0.7, 1),
		large:       oneOf(0, 0, 0, 0.05),
		nesting:     oneOf(0, 0.02, 0.05),
		dropReply:   oneOf(0, 0.05, 0.3),
		failOp:      oneOf(0, 0, 0.005, 0.03),
		crashInOp:   oneOf(0, 0.002, 0.008),
		crash:       oneOf(0, 0.003, 0.01),
		restart:     oneOf(0, 0.002, 0.006),
		hold:        oneOf(0, 0.01, 0.03),
		fillDisk:    oneOf(0, 0, 0, 0.01),
		rest:        oneOf(0, 0.003, 0.01),
		scarce:      happens(r, 0.1),
	}
}

func happens(r *rand.Rand, probability float64) bool { return r.Float64() < probability }

func pick[T any](r *rand.Rand, options []T) T { return options[r.IntN(len(options))] }
