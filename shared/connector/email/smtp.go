package email

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail/smtp"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

type smtpSettings struct {
	Host        string         `input:"host,required" help:"The server, such as smtp.gmail.com."`
	Port        int            `input:"port" default:"587" help:"The port."`
	TLS         string         `input:"tls" choices:"starttls,implicit,none" help:"How the connection is encrypted. Unless set, implicit on port 465 and otherwise starttls."`
	Certificate action.Setting `input:"certificate" help:"The PEM certificate of a private authority to trust instead of the public ones."`
	Username    action.Setting `input:"username" help:"The user to log in as."`
	Password    action.Secret  `input:"password" help:"The password. For Gmail, an app password."`
	OAuth       *web.OAuth     `input:"oauth2" help:"OAuth 2 instead of a password, for XOAUTH2 as Microsoft 365 and Gmail take it."`
	HeloName    string         `input:"helo_name" help:"The host name in the EHLO command. Unless set, the sender's domain."`
	From        string         `input:"from" help:"The sender of mail whose step names none."`
}

var smtpConnection = action.DefineConnection(action.ConnectionKind{
	Name:    "smtp",
	Help:    "A mail server.",
	Example: "host: smtp.gmail.com\nusername: robot@example.com\npassword:\n  secret: SMTP_PASSWORD\nfrom: Tadka <robot@example.com>\n",
	Check: func(s *value.Record) error {
		switch hasPassword, hasOAuth := s.Get("password") != nil, s.Get("oauth2") != nil; {
		case hasPassword && hasOAuth:
			return &value.Mismatch{Path: "oauth2", Problem: "cannot be used with password"}
		case (s.Get("username") != nil) != (hasPassword || hasOAuth):
			return &value.Mismatch{Path: "username", Problem: "must be given together with password or oauth2"}
		}
		return cmp.Or(web.CheckOAuth(s, false), checkAddresses(s, "from"))
	},
}, func(ctx context.Context, host action.Host, s smtpSettings) (_ action.Connection, err error) {
	if s.TLS == "" && s.Port == 465 {
		s.TLS = "implicit"
	}
	s.TLS = cmp.Or(s.TLS, "starttls")
	server := &smtpServer{smtpSettings: s, secrets: host.Secrets}
	if s.OAuth != nil {
		server.tokenClient, err = web.New(ctx, host.Secrets, web.Options{Type: "email", Token: s.OAuth.NewTokenFunc()})
	}
	return server, err
})

// statusServiceUnavailable is the reply of a server that is shutting down or throttling.
const statusServiceUnavailable = 421

type smtpServer struct {
	smtpSettings
	secrets action.Secrets
	// tokenClient caches the access token, and is nil without oauth2.
	tokenClient *web.Client
}

func (s *smtpServer) defaultSender() string { return s.From }

func (s *smtpServer) Close() error { return nil }

func (s *smtpServer) Test(ctx context.Context) error {
	senders, _ := parseAddresses("from", s.From) // Check has validated it
	sender := s.Username.Text
	if len(senders) > 0 {
		sender = senders[0].Address
	}
	return s.explain(ctx, s.runSession(ctx, sender, (*smtp.Client).Noop), false)
}

func (s *smtpServer) deliver(ctx context.Context, m *message, idempotent bool) (string, error) {
	handedOver := false
	var gateErr error
	err := s.runSession(ctx, m.from, func(client *smtp.Client) error {
		supportsUTF8, _ := client.Extension("SMTPUTF8")
		for _, address := range append(m.recipients(), m.from) {
			if !supportsUTF8 && !isASCII(address) {
				return fmt.Errorf("the address %s is not ASCII before its @, and the server does not offer SMTPUTF8", address)
			}
		}
		if err := client.Mail("<" + m.from + ">"); err != nil {
			return fmt.Errorf("the sender %s: %w", m.from, err)
		}
		for _, recipient := range m.recipients() {
			if err := client.Rcpt("<" + recipient + ">"); err != nil {
				return fmt.Errorf("the recipient %s: %w", recipient, err)
			}
		}
		w, err := client.Data()
		if err != nil {
			return err
		}
		if _, err := w.Write(m.content); err != nil {
			return err
		}
		// The server accepts the message at the closing dot, and discards it if the connection closes first.
		gateErr = action.BeginEffect(ctx)
		if gateErr != nil {
			return gateErr
		}
		handedOver = true
		return w.Close()
	})
	if gateErr != nil {
		return "", gateErr
	}
	return m.id, s.explain(ctx, err, handedOver && !idempotent)
}

// explain gives err its type. inDoubt says that silence may mean delivery.
func (s *smtpServer) explain(ctx context.Context, err error, inDoubt bool) error {
	if _, isTyped := errors.AsType[*action.Error](err); err == nil || isTyped {
		return err
	}
	failure := &action.Error{Type: "email", Message: s.secrets.Redact(fmt.Sprintf("%s: %v", s.Host, err))}
	refusal, refused := errors.AsType[*textproto.Error](err)
	switch {
	case refused && (refusal.Code >= 400 || !inDoubt): // only 4xx and 5xx reject a message
		failure.Status, failure.IsUnavailable = refusal.Code, refusal.Code == statusServiceUnavailable
	case inDoubt:
		failure.Type = action.TypeUnknown
		failure.Message += "; the server neither confirmed nor rejected it, so the mail may or may not have been sent"
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() != nil:
		failure.Type, failure.Message = action.TypeTimeout, s.Host+" did not answer in time"
	default:
		failure.IsUnavailable = action.IsDialError(err)
	}
	return failure
}

// connect opens a connection, encrypts it, logs in and calls use.
func (s *smtpServer) connect(ctx context.Context, sender, accessToken string, use func(*smtp.Client) error) error {
	config := &tls.Config{ServerName: s.Host}
	if pem, err := s.Certificate.Reveal(ctx, s.secrets); err != nil {
		return err
	} else if pem != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return errors.New("certificate is not in PEM form")
		}
	}
	plain, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(s.Host, strconv.Itoa(s.Port)))
	if err != nil {
		return err
	}
	defer plain.Close()
	defer context.AfterFunc(ctx, func() { plain.Close() })()
	conn := plain
	if s.TLS == "implicit" {
		conn = tls.Client(plain, config)
	}
	client, err := smtp.NewClient(conn, s.Host)
	if err != nil {
		return err
	}
	if err := client.Hello(cmp.Or(s.HeloName, getHeloName(sender, plain.LocalAddr()))); err != nil {
		return err
	}
	if s.TLS == "starttls" {
		if offered, _ := client.Extension("STARTTLS"); !offered {
			return errors.New("the server does not offer STARTTLS; to send unencrypted, set tls: none")
		}
		if err := client.StartTLS(config); err != nil {
			return err
		}
	}
	if err := s.logIn(ctx, client, accessToken); err != nil {
		return fmt.Errorf("logging in: %w", err)
	}
	if err := use(client); err != nil {
		return err
	}
	_ = client.Quit() // the work is done, whatever becomes of the goodbye
	return nil
}

// getHeloName returns the domain of sender if it is fully qualified, and otherwise an address literal (RFC 5321, section 4.1.4).
func getHeloName(sender string, localAddress net.Addr) string {
	localPart, domain := splitAddress(sender)
	if localPart != "" && strings.Contains(domain, ".") && isASCII(domain) {
		return domain
	}
	ip := localAddress.(*net.TCPAddr).IP
	if ip.To4() == nil {
		return "[IPv6:" + ip.String() + "]"
	}
	return "[" + ip.String() + "]"
}
