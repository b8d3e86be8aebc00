package email_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/mail"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/email"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestAddressForms(t *testing.T) {
	harness, inbox := serve(t, "starttls", trusting)
	for list, expected := range map[string]string{
		"Doe, Jane <j@example.com>; Roe, Rick (IT) <r@example.com>;": "Doe, Jane|j@example.com Roe, Rick (IT)|r@example.com",
		"a@example.com, Doe, Jane <j@example.com>":                   "|a@example.com Doe, Jane|j@example.com",
		"a@example.com <a@example.com>":                              "a@example.com|a@example.com",
		"Jane [EXT] <a@example.com>":                                 "Jane [EXT]|a@example.com",
		"Müller, Jörg <j@Bücher.example>":                            "Müller, Jörg|j@xn--bcher-kva.example",
	} {
		harness.Run(send, note(list))
		received := <-inbox
		var actual []string
		for index, address := range must(must(mail.ReadMessage(bytes.NewReader(received.content))).Header.AddressList("To")) {
			actual = append(actual, address.Name+"|"+received.envelope[index+1])
		}
		if strings.Join(actual, " ") != expected {
			t.Errorf("%s: got %q, expected %q", list, actual, expected)
		}
	}
	for _, list := range []string{"a@example.com Jane <j@example.com>", "bob.example.com, Jane <j@example.com>", "Jane <j@example.com>, Bob", "Bob; j@example.com"} {
		harness.Fail(send, note(list), action.TypeInput, "quote a display name")
	}
	harness.Fail(send, note("jörg@example.com"), "email", "SMTPUTF8")
}

func TestHeloName(t *testing.T) {
	for _, test := range []struct{ settings, sender, expectedName string }{
		{"", "robot@example.com", "example.com"},
		{"", "robot@localhost", "[127.0.0.1]"},
		{`, "helo_name": "mail.example.org"`, "robot@example.com", "mail.example.org"},
	} {
		t.Run(test.expectedName, func(t *testing.T) {
			harness, inbox := serve(t, "starttls", trusting+test.settings)
			harness.Run(send, note("a@example.com").Set("from", value.String(test.sender)))
			if actual := (<-inbox).heloName; actual != test.expectedName {
				t.Errorf("got EHLO %s", actual)
			}
		})
	}
}

// oauthSession accepts only the access token token-2x. Like Gmail, it sends a challenge before it rejects another.
type oauthSession struct {
	*session
	hasChallenged bool
}

func (*oauthSession) AuthMechanisms() []string           { return []string{"XOAUTH2"} }
func (s *oauthSession) Auth(string) (sasl.Server, error) { return s, nil }

func (s *oauthSession) Next(response []byte) (challenge []byte, isDone bool, _ error) {
	if s.hasChallenged {
		return nil, true, &smtp.SMTPError{Code: 535, Message: "not accepted"}
	}
	s.loggedIn, s.hasChallenged = string(response) == "user=robot@example.com\x01auth=Bearer token-2x\x01\x01", true
	if s.loggedIn {
		return nil, true, nil
	}
	return []byte(`{"status":"401"}`), false, nil
}

func TestXOAUTH2(t *testing.T) {
	inbox := make(chan delivery, 10)
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		return &oauthSession{session: &session{conn: conn, inbox: inbox}}, nil
	}))
	server.AllowInsecureAuth = true
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = listener.Close() })
	tokenCount := 0
	tokenURL := Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		tokenCount++
		Reply(w, 200, fmt.Sprintf(`{"access_token": "token-%dx", "expires_in": 3599}`, tokenCount))
	})
	settings := fmt.Sprintf(`"host": "127.0.0.1", "port": %d, "tls": "none", "username": "robot@example.com", "from": "robot@example.com"`, listener.Addr().(*net.TCPAddr).Port)
	oauth := fmt.Sprintf(`"oauth2": {"token_url": %q, "client_id": "c", "client_secret": {"secret": "MARKER"}}`, tokenURL)

	harness := New(t, email.Connector()).Open("smtp", "{%s, %s}", settings, oauth)
	harness.Run(send, note("a@example.com"))
	harness.Run(send, note("a@example.com"))
	if len(inbox) != 2 || tokenCount != 2 {
		t.Errorf("got %d messages and %d tokens, expected 2 and 2", len(inbox), tokenCount)
	}
	harness.Secret("MARKER", "another-client-secret") // so that the accepted token is not shared
	harness.Open("smtp", "{%s, %s}", settings, oauth).Fail(send, note("a@example.com"), "email", "535")
	harness.Open("smtp", `{%s, "password": {"secret": "MARKER"}}`, settings).Fail(send, note("a@example.com"), "email", "set oauth2 instead of password")
}
