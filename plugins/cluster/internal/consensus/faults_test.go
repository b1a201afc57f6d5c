package consensus_test

import (
	"errors"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

// fault does one thing that a cluster should survive.
func (r *run) fault() {
	m := r.machines[r.IntN(len(r.machines))]
	if topics := r.newest().state.Topics; len(topics) > 0 && r.IntN(2) == 0 {
		if leader := r.leader(topics[r.IntN(len(topics))].key()); leader != nil {
			m = leader
		}
	}
	switch n := r.IntN(24); {
	case n < 3:
		r.partition(m)
	case n < 5:
		r.note("the network mends")
		r.reconnect()
	case n < 7:
		r.loss, r.lateness, r.garbling = r.Float64()/5, r.Float64()/10, r.Float64()/20
		r.note("the network loses %.2f, delays %.2f and garbles %.2f", r.loss, r.lateness, r.garbling)
	case n < 13:
		r.changeSomething()
	case !m.isUp() || r.stopping[m.name]:
	default:
		r.harm(m)
	}
}

func (r *run) partition(m *machine) {
	other := r.machines[r.IntN(len(r.machines))]
	r.saw("partition")
	switch r.IntN(3) {
	case 0:
		r.note("%s cannot reach %s", m.name, other.name)
		r.cut[link{m.name, other.name}] = true
	case 1:
		r.note("%s and %s are cut off", m.name, other.name)
		r.isolate(m.name, other.name)
	default:
		r.note("%s is cut off", m.name)
		r.isolate(m.name)
	}
}

func (r *run) harm(m *machine) {
	die := func() {
		r.saw("kill")
		m.kill()
		r.restartLater(m)
	}
	losePower := func() {
		r.saw("power cut")
		m.cutPower(r.disks)
		r.restartLater(m)
	}
	// What a replica acknowledged unsynced can be lost in more ways.
	mayLoseUnsynced := func() bool { return r.mode != replicated || r.mayLose(m) }
	switch n := r.IntN(13); {
	case n < 2:
		die()
	case n < 3:
		m.crashAt(r.IntN(40), die)
	case n < 5 && mayLoseUnsynced():
		losePower()
	case n < 6 && r.mode != replicated:
		m.crashAt(r.IntN(40), losePower)
	case n < 7 && r.mode != replicated && r.IntN(2) == 0:
		r.saw("power cut everywhere")
		for _, m := range r.machines {
			m.cutPower(r.disks)
			r.restartLater(m)
		}
	case n < 8:
		r.saw("clean stop")
		r.stopping[m.name] = true
		m.beginStop(func() { r.restartLater(m) })
	case n < 9:
		r.saw("pause")
		m.pausedUntil = r.clock.Now().Add(time.Duration(r.IntN(3000)) * time.Millisecond)
		r.note("%s pauses until %v", m.name, m.pausedUntil.Sub(r.began))
	case n < 10 && r.mode != replicated:
		r.failOneOperation(m)
	case r.thin:
		r.changeSomething()
	case r.mode != reckless && r.mayLose(m):
		r.loseData(m)
	}
}

var errDisk = errors.New("the disk has failed")

func (r *run) failOneOperation(m *machine) {
	left := r.IntN(20)
	m.disk.SetFault(func(op memfs.Op) error {
		if left--; left == -1 {
			r.saw("disk fault")
			r.retriedAt = r.clock.Now().Add(6 * time.Second)
			r.note("%s fails to %s %s", m.name, op.Kind, op.Path)
			return errDisk
		}
		return nil
	})
}

// mayLose keeps losses to one machine at a time. It has recovered once all its
// replicas vote again, at a moment when its catalog is the newest.
func (r *run) mayLose(m *machine) bool {
	if last := r.lastLoser; last != nil && last != m {
		members, _ := r.newest().Placement(catalogLog)
		if !last.isUp() || last.catalog.state.Index < r.newest().state.Index || !slices.Contains(members.Replicas, last.name) ||
			slices.ContainsFunc(last.logs(), func(key core.Key) bool { return !last.status(key).CaughtUp }) {
			return false
		}
	}
	r.lastLoser = m
	return true
}

func (r *run) loseData(m *machine) {
	keys := m.logs()
	key := keys[r.IntN(len(keys))]
	if key == catalogLog || r.IntN(3) == 0 {
		r.saw("wipe")
		m.wipe()
		r.restartLater(m)
		return
	}
	m.kill()
	r.saw("lost partition")
	r.note("%s loses %v", m.name, key)
	r.must(m.disk.Remove(dirOf(key)))
	r.restartLater(m)
}

func (r *run) restartLater(m *machine) {
	delete(r.stopping, m.name)
	r.clock.AfterFunc(time.Duration(r.IntN(1<<r.IntN(13)))*time.Millisecond, func() {
		if m.process == nil {
			m.disk.SetFault(nil)
			m.start()
		}
	})
}

// changeSomething asks once for a change, and does not care what comes of it.
func (r *run) changeSomething() {
	newest := r.newest()
	members, _ := newest.Placement(catalogLog)
	pick := func(from []string, n int) []string {
		picked := slices.Clone(from)
		r.Shuffle(len(picked), func(i, j int) { picked[i], picked[j] = picked[j], picked[i] })
		return picked[:n]
	}
	id := uint32(1 + r.IntN(topicCount))
	t := newest.topic(id)
	change := command{Topic: id}
	switch n := r.IntN(10); {
	case t == nil:
		change.Create = pick(members.Replicas, r.replicaCount())
	case n < 5 && (n < 2 || !r.thin):
		if leader := r.leader(t.key()); leader != nil {
			trim := &core.Trim{Write: rig.Write(t.key()), Below: 1 << 60, Roll: true}
			r.note("trim %v", t.key())
			leader.submit(trim, &trim.Call, func() {})
		}
		return
	case n == 5:
		change.Purge = true
	case n < 9 && r.thin:
		change.Move, change.Of = pick(members.Replicas, r.replicaCount()), t.Created
	case n < 9 && t.Leaving == nil:
		change.Move, change.Of = pick(r.names(), 3+r.IntN(2)*(len(r.machines)-3)), t.Created
		change.Move = slices.DeleteFunc(change.Move, func(name string) bool { return !slices.Contains(members.Replicas, name) })
		if len(change.Move) < 3 {
			return
		}
	default:
		change.Roster = pick(r.names(), len(r.machines)-r.IntN(2)*(len(r.machines)-3)/2)
	}
	if leader := r.leader(catalogLog); leader != nil {
		r.note("change %+v", change)
		request := &core.Command{Body: mustJSON(change)}
		leader.submit(request, &request.Call, func() {})
	}
}
