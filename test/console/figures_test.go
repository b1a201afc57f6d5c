//go:build interop

package console

import (
	"slices"
	"testing"
)

func TestQuantiles(t *testing.T) {
	got := evaluate[string](openShop(t).tab, `import("./data/history.js").then(({quantile}) => {
		const of = (...counts) => [1, 3, Infinity].map((bound, i) => ({bound, count: counts[i]}));
		return JSON.stringify([quantile(0.5, of(0, 0, 0)), quantile(0.5, of(4, 4, 4)), quantile(0.75, of(2, 4, 4)), quantile(0.99, of(0, 1, 9)), quantile(0.5, [])]);
	})`)
	if want := "[null,0.5,2,3,null]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoRateSpansASleepOrALongPause(t *testing.T) {
	s := openShop(t)
	s.asRoot("/topics")
	s.run(`import("./data/history.js").then(({History}) => { window.kept = new History() })`)
	// measured takes one sample, and says whether that gave a rate.
	measured := func() bool {
		s.run(`void (window.last = kept.points.at(-1))`)
		s.until("a point", func() bool { return evaluate[bool](s.tab, `kept.status().then(() => kept.points.at(-1) !== last)`) })
		return evaluate[bool](s.tab, `"messagesIn" in kept.points.at(-1).values`)
	}
	measured()
	for _, clocks := range []string{"Date", "Date, performance"} {
		s.run(`for (const clock of [%s]) { const now = clock.now.bind(clock); clock.now = () => now() + 100_000 }`, clocks)
		if measured() {
			t.Errorf("a rate spans a jump of %s", clocks)
		}
		s.until("rates to go on", measured)
	}
}

// The replies are first made those of a cluster in which no node answers for partition 0.
func TestAPartitionThatReturnsIsNoBurstOfMessages(t *testing.T) {
	s := openShop(t)
	s.send(0, slices.Repeat([]string{"tea"}, 1000)...)
	s.run(`{
		const real = fetch;
		window.away = true;
		window.fetch = async (url, options) => {
			const reply = await real(url, options);
			if (!away || !url.endsWith("topics/0")) return reply;
			const topic = await reply.json();
			Object.assign(topic.partitions[0], {current_offset: 0, messages_count: 0, in_sync_members: []});
			return new Response(JSON.stringify(topic), reply);
		};
	}`)
	const held, rate = "td:nth-child(6)", ".legend b"
	s.asRoot("/topics/0/0/partitions")
	s.shows(held, "0", "0")
	s.shows(rate, "0/s")
	s.run(`away = false`)
	s.shows(held, "1,000", "0")
	// The axis would have grown to hold a burst.
	s.has(".chart text", "4/s")
	s.send(0, slices.Repeat([]string{"tea"}, 1000)...)
	s.until("the axis to grow", func() bool { return !slices.Contains(s.texts(".chart text"), "4/s") })
}
