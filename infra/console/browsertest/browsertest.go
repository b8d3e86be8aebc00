// Package browsertest drives a real Chromium through the console, for tests.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tadka/tadka/shared/testenv"
)

// patience is how long any one thing may take, on a busy machine.
const patience = 2 * time.Minute

// Browser is one tab. What fails in it ends the test.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// Open starts Chromium. The names given resolve to 127.0.0.1, and no other name resolves.
func Open(t testing.TB, names ...string) *Browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "chromium")
	}
	rules := ""
	for _, name := range names {
		rules += "MAP " + name + " 127.0.0.1, "
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1360, 860),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", rules+"MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, closeAll := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(func() {
		closeTab()
		closeAll()
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal("starting Chromium:", err)
	}
	return &Browser{t, ctx}
}

// For is the same tab, reporting to another test.
func (b *Browser) For(t testing.TB) *Browser { return &Browser{t, b.ctx} }

func run[T any](b *Browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// Go loads a page.
func (b *Browser) Go(url string) {
	b.t.Helper()
	run(b, "going to "+url, chromedp.Navigate(url))
}

// Eval gives a script's value as text, once its promise has settled.
func (b *Browser) Eval(script string) string {
	b.t.Helper()
	return run(b, script, chromedp.Evaluate[string]("Promise.resolve("+script+").then(String)", chromedp.EvalAwaitPromise))
}

// Until waits for a script to be true in a loaded page, across any change of page.
func (b *Browser) Until(script string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(30 * time.Millisecond) {
		ctx, cancel := context.WithDeadline(b.ctx, deadline)
		holds, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && Boolean(`+script+`)`)) // it fails while the page changes
		if cancel(); holds {
			return
		}
	}
	b.t.Fatalf("gave up waiting until %s, at %s", script, b.Eval(`location.href + "\n" + document.body.innerText`))
}

// Sees waits for an element to show each of some texts.
func (b *Browser) Sees(selector string, texts ...string) {
	b.t.Helper()
	conditions := []string{fmt.Sprintf("document.querySelector(%q)?.checkVisibility()", selector)}
	for _, text := range texts {
		conditions = append(conditions, fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
	}
	b.Until(strings.Join(conditions, " && "))
}

// centre scrolls to an element, and says where on the screen it is.
func (b *Browser) centre(selector string) [2]float64 {
	b.t.Helper()
	b.Sees(selector)
	return run(b, "finding "+selector, chromedp.Evaluate[[2]float64](fmt.Sprintf(`(element => {
		element.scrollIntoView({block: "nearest"});
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(document.querySelector(%q))`, selector)))
}

// Click presses the mouse on an element.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	at := b.centre(selector)
	run(b, "clicking "+selector, chromedp.MouseClickXY(at[0], at[1]))
}

// ClickTwice clicks an element, and again at the same position once the script loaded is true. The
// page's clock is stopped in between, so the two are a double click however slow the machine is.
func (b *Browser) ClickTwice(selector, loaded string) {
	b.t.Helper()
	at := b.centre(selector)
	b.Eval("Date.now = (now => () => now)(Date.now())")
	run(b, "clicking "+selector, chromedp.MouseClickXY(at[0], at[1]))
	b.Until(loaded)
	run(b, "clicking "+selector+" again", chromedp.MouseClickXY(at[0], at[1]))
	b.Until(`!document.querySelector("[aria-busy]")`)
}

// Hover moves the mouse over an element.
func (b *Browser) Hover(selector string) {
	b.t.Helper()
	at := b.centre(selector)
	run(b, "pointing at "+selector, chromedp.MouseEvent("mouseMoved", at[0], at[1]))
}

// Press sends keys to whatever has the focus.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	run(b, "pressing keys", chromedp.KeyEvent(keys))
}

// Type replaces the text of a field.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	b.Click(selector)
	b.Eval(fmt.Sprintf("document.querySelector(%q).select()", selector))
	b.Press(text)
}

// Screen sets the window's size, and whether the user prefers light or dark.
func (b *Browser) Screen(width, height int64, scheme string) {
	b.t.Helper()
	run(b, "resizing", chromedp.EmulateViewport(width, height))
	run(b, "choosing colours", chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		return err
	}))
}

// Save writes what the window shows as a PNG.
func (b *Browser) Save(path string) {
	b.t.Helper()
	if err := os.WriteFile(path, run(b, "taking a screenshot", chromedp.CaptureScreenshot()), 0o644); err != nil {
		b.t.Fatal(err)
	}
}
