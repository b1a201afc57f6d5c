//go:build interop

package console

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/galgo-mq/galgo/broker/brokertest"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestALoginSeesAChartMoveAndAMessageArrive(t *testing.T) {
	const script = `<script>window.ran = true</script><img src=x onerror="window.ran = true">`
	s := openShop(t)
	s.logIn(brokertest.Username, "wrong-password")
	s.shows("[role=alert]", "Wrong username or password, or the user is inactive.")
	s.logIn(brokertest.Username, brokertest.Password)

	// That is of the highest point above the axis, or -1 if there is none.
	height := func() float64 {
		return evaluate[float64](s.tab, `Math.max(-1, ...[...document.querySelector(".chart")?.querySelectorAll(".series-0 .line") ?? []].map(
			line => document.querySelector(".chart .grid").getBBox().y - line.getBBox().y))`)
	}
	s.until("a flat line", func() bool { return height() == 0 })
	s.send(1, slices.Repeat([]string{"tea"}, 1000)...)
	s.until("the line to rise", func() bool { return height() > 50 })
	s.until("a send's latency", func() bool { return len(s.texts(".charts:last-child .chart:first-child .line")) > 0 })
	s.photograph("overview")

	s.press("nav a", "Topics")
	s.press("td a", "shop/orders")
	s.has(offsets, "999")
	s.press("button", "Live tail")
	s.shows(".tail[aria-pressed=true]", "Live tail")
	s.has(offsets, "999")
	s.send(0, script)
	s.has(payloads, script)
	s.photograph("messages")
	s.press(".messages .open", "")
	s.shows(".drawer .payload", script)
	if evaluate[bool](s.tab, `"ran" in window || document.querySelector("main script, main img") !== null`) {
		t.Error("the payload became part of the page")
	}
	s.do(chromedp.KeyEvent(kb.Escape))
	s.shows(".drawer")
	s.shows(".open:focus", "0")
}

func TestThePolicyRefusesMarkup(t *testing.T) {
	s := openShop(t)
	s.shows("h1", "Log in")
	if got := evaluate[string](s.tab, `try { document.body.innerHTML = "<b>bold</b>" } catch (e) { e.name }`); got != "TypeError" {
		t.Errorf("the page took markup: %s", got)
	}
	s.until("the browser to report it", func() bool { return len(s.takeProblems()) > 0 })
}

func TestEveryPageShowsNamesAsTextAndFitsAPhone(t *testing.T) {
	stream, topic, group := `<i>a&amp;b`, `<img src=x>`+strings.Repeat("w", 200), "<b>\u202e\u200fg"
	const shownGroup = `<b>\u202e\u200fg`
	s := openShop(t)
	s.send(0, "a", "b", "c")
	check(t, s.root.RenameTopic(t.Context(), "shop", "orders", topic))
	check(t, s.root.RenameStream(t.Context(), "shop", stream))
	_, err := s.root.CreateGroup(t.Context(), stream, topic, group)
	check(t, err)
	s.do(chromedp.EmulateViewport(360, 700))
	s.asRoot("/")
	for _, page := range []struct{ path, selector, want string }{
		{"/topics", "td a", stream + "/" + topic},
		{"/topics/0/0", "h1", topic},
		{"/topics/0/0/partitions", "td:nth-child(6)", "3"},
		{"/topics/0/0/groups", "td a", shownGroup},
		{"/topics/0/0/settings", "td", "never"},
		{"/groups", "td:last-child", "3"},
		{"/groups/0/0/0", "h1", shownGroup},
		{"/nodes", ".tile dt", "Open files"},
		{"/modules", "td strong", "handler.console"},
		{"/topics/0/9", ".empty strong", "No such topic with id 9 in stream with id 0."},
		{"/nowhere", "h1", "Not found"},
		{"/", ".health", "Healthy"},
	} {
		s.visit(page.path)
		s.has(page.selector, page.want)
		if evaluate[bool](s.tab, `document.documentElement.scrollWidth > 360 || document.querySelector("main img, main i") !== null`) {
			t.Errorf("%s is too wide, or took a name for markup", page.path)
		}
	}
}

func TestAUserSeesOnlyWhatItMay(t *testing.T) {
	s := openShop(t)
	s.send(0, "tea")
	_, err := s.root.CreateTopic(t.Context(), "shop", "salaries", 1, nil)
	check(t, err)
	_, err = s.root.CreateUser(t.Context(), wire.CreateUser{Name: "billing", Password: "secret", Permissions: &wire.Permissions{
		Streams: []wire.StreamPermissions{{Topics: []wire.TopicPermissions{{Rights: wire.ReadTopics}}}},
	}})
	check(t, err)
	s.logIn("billing", "secret")
	s.shows(".empty p", "That takes the read_servers permission.")
	s.press("nav a", "Topics")
	s.shows("td a", "shop/orders")
	s.press("td a", "orders")
	s.shows(payloads, "tea")
	s.visit("/topics/0/1")
	s.shows(".empty strong", "You may not see this topic.")
	s.visit("/nodes")
	s.has("td", "healthy")
	s.shows(".empty strong", "You may not see this node's machine.")

	check(t, s.root.DeleteUser(t.Context(), "billing"))
	s.shows("[role=alert]", "Your session has ended. Log in again.")
}

func TestATokenIsRenewedAndALogoutRevokesIt(t *testing.T) {
	s := openShop(t, func(c *httpapi.Config) { c.TokenLifetime = 10 * time.Minute })
	secret, err := s.root.CreateToken(t.Context(), "console", 0)
	check(t, err)
	s.press("button", "Use a token")
	s.enter("[name=token]", fmt.Sprint(secret, "\r"))
	s.shows(".user", brokertest.Username)
	s.do(chromedp.Reload())
	s.shows(".health", "Healthy")

	tokens := func() []string {
		return evaluate[[]string](s.tab, `JSON.parse(sessionStorage["galgo.session"]).tokens`)
	}
	s.run(`{ const now = Date.now; Date.now = () => now() + 6 * 60_000 }`)
	s.until("a second token", func() bool { return len(tokens()) == 2 })
	held := tokens()
	answers := func(want int) {
		t.Helper()
		for i, token := range held {
			if got := evaluate[int](s.tab, `fetch("../streams", {headers: {Authorization: "Bearer %s"}}).then(r => r.status)`, token); got != want {
				t.Errorf("token %d gets %d, want %d", i, got, want)
			}
		}
	}
	answers(200)
	s.press("[aria-label='Log out']", "")
	s.shows("h1", "Log in")
	answers(401)
}

func TestALogoutDoesNotWaitForTheBroker(t *testing.T) {
	s := openShop(t)
	s.asRoot("/topics")
	s.shows("td a", "shop/orders")
	s.run(`{
		const real = fetch;
		window.fetch = (url, options) => options.method === "DELETE" ? new Promise((_, reject) => (window.giveUp = reject)) : real(url, options);
	}`)
	s.press("[aria-label='Log out']", "")
	s.shows("main p", "Logging out…")
	if stored := evaluate[string](s.tab, `sessionStorage["galgo.session"]`); stored != "null" {
		t.Errorf("the tab still keeps %s", stored)
	}
	s.run(`giveUp()`)
	s.shows("[role=alert]", "This tab has dropped its token, but the broker did not confirm that it is revoked.")
}
