package builtin_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/action"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func serveSlack(t *testing.T, turns ...Turn) *Rig {
	t.Parallel()
	script := Script(t, turns...)
	return newHarness(t).Open("slack", `{"url": "%s/api", "token": {"secret": "MARKER"}}`, Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Marker {
			t.Error("the token was not sent")
		}
		script(w, r)
	}))
}

const (
	hello  = `POST /api/chat.postMessage {"channel":"#ops","text":"hello"}`
	posted = `{"ok": true, "channel": "C1", "ts": "1798761600.000100", "message": {"type": "message"}}`
)

func newSlackMessage() *value.Record {
	return Record(`{"channel": "#ops"}`).Set("text", Template("hello"))
}

func TestSlackPostAndReply(t *testing.T) {
	harness := serveSlack(t,
		Turn{Request: `POST /api/chat.postMessage {"channel":"#ops","text":"<!here> &lt;!channel&gt; R&amp;D"}`, Reply: posted},
		Turn{Request: `POST /api/chat.postMessage {"thread_ts":"1798761600.000100","reply_broadcast":true,"channel":"#ops","text":"hello"}`, Reply: posted},
	)
	first := harness.Run("slack.post", newSlackMessage().Set("text", Template("<!here> ${}", value.String("<!channel> R&D"))))
	Equal(t, first, `{"channel":"C1","ts":"1798761600.000100"}`)
	harness.Run("slack.reply", newSlackMessage().Set("thread", first.Get("ts")).Set("broadcast", value.Bool(true)))
	harness.Fail("slack.reply", newSlackMessage().Set("thread", value.String("")), action.TypeInput, "thread is empty")
	harness.Fail("slack.post", newSlackMessage().Set("text", Template(strings.Repeat("é", 40_001))), action.TypeInput, "40001 characters")
}

func TestSlackARateLimitedMessageIsPostedOnce(t *testing.T) {
	serveSlack(t, Limited(hello, `{"ok": false, "error": "ratelimited"}`), Turn{Request: hello, Reply: posted}).Run("slack.post", newSlackMessage())
}

func TestSlackFailuresAreNotRepeated(t *testing.T) {
	harness := serveSlack(t,
		Turn{Request: hello, Reply: `{"ok": false, "error": "not_in_channel"}`},
		Turn{Request: hello, Reply: `{"ok": false, "error": "fatal_error"}`},
		Turn{Request: hello, Status: HangUp},
	)
	harness.Fail("slack.post", newSlackMessage(), "slack", "not_in_channel; invite the app")
	harness.Fail("slack.post", newSlackMessage(), action.TypeUnknown, "fatal_error")
	harness.Fail("slack.post", newSlackMessage(), action.TypeUnknown, "may or may not")
}

func TestSlackAnEchoedTokenIsRemoved(t *testing.T) {
	serveSlack(t, Turn{Request: hello, Reply: `{"ok": false, "error": "bad ` + Marker + `"}`}).Fail("slack.post", newSlackMessage(), "slack", "bad [secret]")
}

func TestSlackConnection(t *testing.T) {
	harness := serveSlack(t, Turn{Request: "POST /api/auth.test {}", Reply: `{"ok": false, "error": "invalid_auth"}`}, Turn{Request: "GET /api/users.list", Reply: `{"ok":true}`})
	if err := harness.Call.Connection.Test(t.Context()); err == nil || !strings.Contains(err.Error(), "invalid_auth") {
		t.Errorf("got %v", err)
	}
	Equal(t, harness.Run("http.request", Record(`{"url": "users.list"}`)).Get("body"), `{"ok":true}`)
}
