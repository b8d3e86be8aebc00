package email_test

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/email"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

const send = "email.send"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type delivery struct {
	envelope  []string // the sender, then the recipients
	content   []byte
	encrypted bool
	heloName  string
}

// session takes mail from robot. It refuses nobody@, and hangs up on mail for silent@ once it has read it.
type session struct {
	conn     *smtp.Conn
	inbox    chan<- delivery
	loggedIn bool
	delivery
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *session) Reset()                 { s.delivery = delivery{} }
func (*session) Logout() error            { return nil }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.loggedIn = user == "robot" && password == Marker; !s.loggedIn {
			return &smtp.SMTPError{Code: 535, Message: "not accepted: " + password + " " + base64.StdEncoding.EncodeToString([]byte("\x00"+user+"\x00"+password))}
		}
		return nil
	}), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if s.envelope = []string{from}; !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.envelope = append(s.envelope, to); strings.HasPrefix(to, "nobody@") {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	return nil
}

func (s *session) Data(r io.Reader) (err error) {
	s.content, err = io.ReadAll(r)
	if err != nil {
		return err
	}
	_, s.encrypted = s.conn.TLSConnectionState()
	s.heloName = s.conn.Hostname()
	if s.inbox <- s.delivery; strings.HasPrefix(s.envelope[1], "silent@") {
		return s.conn.Conn().Close()
	}
	return err
}

// serve starts a server with one kind of encryption, and connects with the given settings.
func serve(t *testing.T, encryption, settings string) (*Rig, <-chan delivery) {
	t.Parallel()
	inbox := make(chan delivery, 10)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &session{conn: c, inbox: inbox}, nil }))
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	listener, config := must(net.Listen("tcp", "127.0.0.1:0")), &tls.Config{Certificates: lender.TLS.Certificates}
	switch encryption {
	case "implicit":
		listener = tls.NewListener(listener, config)
	case "starttls":
		server.TLSConfig = config
	default:
		server.AllowInsecureAuth = true
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = listener.Close() })
	rig := New(t, email.Connector()).Secret("CA", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	return rig.Open("smtp", `{"host": "127.0.0.1", "port": %d, "from": "Tadka <robot@example.com>", "password": {"secret": "MARKER"}, %s}`, listener.Addr().(*net.TCPAddr).Port, settings), inbox
}

const trusting = `"username": "robot", "certificate": {"secret": "CA"}`

func note(to string) *value.Record { return Record(`{"to": %q, "subject": "Hi", "text": "Hello"}`, to) }

// leaves describes each part of a message that is not itself multipart.
func leaves(header textproto.MIMEHeader, body io.Reader) (parts []string) {
	kind, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if strings.HasPrefix(kind, "multipart/") {
		r := multipart.NewReader(body, parameters["boundary"])
		for part, err := r.NextRawPart(); err == nil; part, err = r.NextRawPart() {
			parts = append(parts, leaves(part.Header, part)...)
		}
		return parts
	}
	if header.Get("Content-Transfer-Encoding") == "base64" {
		body = base64.NewDecoder(base64.StdEncoding, body)
	} else {
		body = quotedprintable.NewReader(body)
	}
	_, disposition, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	return []string{fmt.Sprintf("%s|%s|%s", kind, must(new(mime.WordDecoder).DecodeHeader(disposition["filename"])), must(io.ReadAll(body)))}
}

func TestAWholeMessage(t *testing.T) {
	rig, inbox := serve(t, "starttls", trusting)
	subject := strings.Repeat("Résumé, ", 20) + "=?utf-8?q?x?="
	out := rig.Run(send, Record(`{"to": "\"Ops; Day\" <a@example.com>; b@example.com,", "cc": ["a@example.com"], "bcc": "hidden@example.com", "reply_to": "r@example.com", "subject": %q, "text": "é\n.\nend"}`, subject).
		Set("html", Template("<p title=${}>${}${}</p>", value.String("a b"), value.String("<i>&"), value.List{value.HTML("<br>")})).
		Set("attachments", value.List{value.FileOf("Übersicht 1.csv", "text/csv", []byte("a,b\n")), value.Bytes("\x00\xff")}))
	got := <-inbox
	m := must(mail.ReadMessage(bytes.NewReader(got.content)))
	for _, pair := range [][2]string{
		{fmt.Sprint(got.envelope, got.encrypted), "[robot@example.com a@example.com b@example.com hidden@example.com] true"},
		{fmt.Sprint(must(m.Header.AddressList("To")), must(m.Header.AddressList("Reply-To"))), `["Ops; Day" <a@example.com> <b@example.com>] [<r@example.com>]`},
		{must(new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))), subject},
		{m.Header.Get("Message-Id"), "<" + web.TextAt(out, "message_id") + ">"},
		{strings.Join(leaves(textproto.MIMEHeader(m.Header), m.Body), " + "),
			"text/plain||é\r\n.\r\nend + text/html||<p title=a&#32;b>&lt;i&gt;&amp;<br></p> + text/csv|Übersicht 1.csv|a,b\n + application/octet-stream|attachment-2|\x00\xff"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got  %q\nwant %q", pair[0], pair[1])
		}
	}
	if bytes.Contains(got.content, []byte("hidden@")) {
		t.Error("the message names its blind copy")
	}
}

func TestEncryption(t *testing.T) {
	for name, c := range map[string]struct{ server, settings, failure string }{
		"implicit":         {"implicit", trusting + `, "tls": "implicit"`, ""},
		"none":             {"none", trusting + `, "tls": "none"`, ""},
		"never by default": {"none", trusting, "does not offer STARTTLS"},
		"untrusted":        {"starttls", `"username": "robot"`, "certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			rig, inbox := serve(t, c.server, c.settings)
			if err := rig.Call.Connection.Test(t.Context()); (err != nil) != (c.failure != "") {
				t.Errorf("the connection's test gave %v", err)
			}
			if c.failure != "" {
				rig.Fail(send, note("a@example.com"), "email", c.failure)
			} else if rig.Run(send, note("a@example.com")); len(inbox) != 1 {
				t.Errorf("%d messages arrived", len(inbox))
			}
		})
	}
}

func TestRefusedMailGoesToNobody(t *testing.T) {
	rig, inbox := serve(t, "starttls", trusting)
	rig.Fail(send, note("a@example.com, nobody@example.com"), "email", "the recipient nobody@example.com: 550")
	rig.Fail(send, note("a@example.com\r\nBcc: b@example.com"), action.TypeInput, "to must be addresses")
	rig.Fail(send, note(" "), action.TypeInput, "all empty")
	rig.Fail(send, note("a@example.com").Set("subject", value.String("a\nBcc: b@example.com")), action.TypeInput, "line break")
	rig.Fail(send, note("a@example.com").Set("attachments", value.Bytes(make([]byte, 26<<20))), action.TypeInput, "25 MB")
	if len(inbox) > 0 {
		t.Errorf("%d messages arrived", len(inbox))
	}
}

func TestAFileNameAddsNoHeader(t *testing.T) {
	rig, inbox := serve(t, "starttls", trusting)
	rig.Run(send, note("a@example.com").Set("attachments", value.FileOf("a\"\r\nX-Added: 1", "text/csv\r\nX-Added: 1", nil)))
	if content := (<-inbox).content; bytes.Contains(content, []byte("\nX-Added")) {
		t.Errorf("%s", content)
	}
}

func TestUnansweredMailIsNotSentAgain(t *testing.T) {
	rig, inbox := serve(t, "starttls", trusting)
	if rig.Fail(send, note("silent@example.com"), action.TypeUnknown, "may or may not"); len(inbox) != 1 {
		t.Errorf("%d messages arrived", len(inbox))
	}
}

func TestFailedBeginPreventsDelivery(t *testing.T) {
	rig, inbox := serve(t, "starttls", trusting)
	gate := &Gate{BeginError: errors.New("the gate is closed")}
	ctx := action.WithEffectGate(t.Context(), gate)
	_, err := rig.Catalog.Actions[send].Run(ctx, rig.Call, note("nobody@example.com"))
	if err == nil || len(gate.TakeEvents()) != 0 {
		t.Errorf("a rejected recipient gave %v, or called Begin", err)
	}
	_, err = rig.Catalog.Actions[send].Run(ctx, rig.Call, note("blocked@example.com"))
	if !errors.Is(err, gate.BeginError) {
		t.Errorf("error is %v, expected the gate's", err)
	}
	rig.Run(send, note("allowed@example.com"))
	recipient := (<-inbox).envelope[1]
	if recipient != "allowed@example.com" || len(inbox) != 0 {
		t.Errorf("the server received mail for %s and %d more", recipient, len(inbox))
	}
}

func TestPitfall56AnEchoedPasswordIsRemoved(t *testing.T) {
	rig, _ := serve(t, "starttls", strings.Replace(trusting, "robot", "other", 1))
	if failure := rig.Fail(send, note("a@example.com"), "email", "not accepted: [secret]"); failure.Status != 535 || strings.Count(failure.Message, "[secret]") != 2 {
		t.Errorf("got %+v", failure)
	}
}

func TestSES(t *testing.T) {
	requests := 0
	ServeAWS(t, "ses", "eu-west-1", func(w http.ResponseWriter, r *http.Request) {
		body := Body(r)
		Equal(t, value.List{value.String(r.Method + " " + r.URL.Path), web.At(body, "Destination"), web.At(body, "ConfigurationSetName")},
			`["POST /v2/email/outbound-emails",{"ToAddresses":["a@example.com"],"CcAddresses":[],"BccAddresses":["hidden@example.com"]},"alerts"]`)
		if content := string(must(base64.StdEncoding.DecodeString(web.TextAt(body, "Content.Raw.Data")))); !strings.Contains(content, "From: <robot@example.com>") || strings.Contains(content, "hidden@") {
			t.Error(content)
		}
		switch requests++; requests {
		case 1:
			Reply(w, 429, `{"message": "Maximum sending rate exceeded."}`)
		case 2:
			Reply(w, 200, `{"MessageId": "m1"}`)
		default:
			Reply(w, 400, `{"message": "Email address is not verified."}`)
		}
	})
	rig := New(t, email.Connector()).Open("ses", `{"region": "eu-west-1", "from": "robot@example.com", "configuration_set": "alerts"}`)
	inputs := note("a@example.com").Set("bcc", value.String("hidden@example.com"))
	Equal(t, rig.Run(send, inputs), `{"message_id":"m1"}`)
	rig.Fail(send, inputs, "email", "not verified")
	var many []string
	for i := range 51 {
		many = append(many, fmt.Sprintf("u%d@example.com", i))
	}
	rig.Fail(send, note(strings.Join(many, ",")), action.TypeInput, "at most 50")
}
