//go:build interop

package console

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// patience bounds every wait, so that a failure says what was awaited.
const patience = 2 * time.Minute

var (
	chromium    context.Context
	screenshots = flag.String("screenshots", "", "save pictures of some pages in this `directory`")
)

func TestMain(m *testing.M) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		fmt.Fprintf(os.Stderr, "%v; install Chromium, or name it in CHROMIUM\n", err)
		os.Exit(1)
	}
	// The defaults switch background networking off, and the sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	defer release()
	var quit context.CancelFunc
	chromium, quit = chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(chromium); err != nil {
		panic(fmt.Sprintf("starting %s: %v", program, err))
	}
	m.Run()
}

// tab fails its test on a script's uncaught error, or a breach of the page's policy.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	problems []string
}

func openTab(t *testing.T, url string) *tab {
	b := &tab{t: t}
	var closeTab context.CancelFunc
	b.ctx, closeTab = chromedp.NewContext(chromium, chromedp.WithListener(b.note))
	t.Cleanup(func() {
		closeTab()
		for _, problem := range b.takeProblems() {
			t.Errorf("the browser says: %s", problem)
		}
	})
	check(t, chromedp.Do(b.ctx))
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(url))
	return b
}

func (b *tab) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		b.problems = append(b.problems, fmt.Sprintf("%s %+v", event.ExceptionDetails.Text, event.ExceptionDetails.Exception))
	case *log.EventEntryAdded:
		// Refused requests are logged too, and tests cause those on purpose.
		if event.Entry.Level == "error" && event.Entry.Source != "network" {
			b.problems = append(b.problems, event.Entry.Text)
		}
	}
}

func (b *tab) takeProblems() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	problems := b.problems
	b.problems = nil
	return problems
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	check(b.t, err)
	return value
}

func (b *tab) run(format string, args ...any) {
	b.t.Helper()
	evaluate[chromedp.Void](b, format, args...)
}

// texts returns that of each match that the user can see.
func (b *tab) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent)`, selector)
}

// until waits for a state of the page, which sends no event for it.
func (b *tab) until(what string, holds func() bool) {
	b.t.Helper()
	tick, end := time.NewTicker(100*time.Millisecond), time.After(patience)
	defer tick.Stop()
	for !holds() {
		select {
		case <-tick.C:
		case <-end:
			b.t.Fatalf("still waiting for %s; the page says:\n%.3000s", what, evaluate[string](b, "document.body.innerText"))
		}
	}
}

// shows waits until the matches of selector are exactly want.
func (b *tab) shows(selector string, want ...string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s to be %.80q", selector, want), func() bool { return slices.Equal(b.texts(selector), want) })
}

// has waits until one match of selector is want.
func (b *tab) has(selector, want string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s to have %.80q", selector, want), func() bool { return slices.Contains(b.texts(selector), want) })
}

func (b *tab) focus(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("the focus to reach %s %q", selector, text), func() bool {
		return evaluate[bool](b, `(e => (e?.focus(), e === document.activeElement))(
			[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q)))`, selector, text)
	})
}

// press uses the keyboard on the first link or button that matches selector and contains text.
func (b *tab) press(selector, text string) {
	b.t.Helper()
	b.focus(selector, text)
	b.do(chromedp.KeyEvent("\r"))
}

// enter types over a field's text.
func (b *tab) enter(selector, keys string) {
	b.t.Helper()
	b.focus(selector, "")
	b.run(`document.activeElement.value = ""`)
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) choose(name, value string) {
	b.t.Helper()
	b.focus("select[name="+name+"]", "")
	b.run(`document.activeElement.value = %q; for (const type of ["input", "change"]) document.activeElement.dispatchEvent(new Event(type, {bubbles: true}))`, value)
}

func (b *tab) visit(path string) {
	b.t.Helper()
	b.run("location.hash = %q", path)
}

func (b *tab) logIn(username, password string) {
	b.t.Helper()
	b.enter("[name=username]", username)
	b.enter("[name=password]", password+"\r")
}

// photograph saves the page at a phone's width, and then at the usual one.
func (b *tab) photograph(name string) {
	if *screenshots == "" {
		return
	}
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.run(`new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))`)
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		check(b.t, err)
		check(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o644))
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
