package email

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"net/textproto"
	"slices"
	"strings"

	"github.com/wneessen/go-mail/smtp"
)

// statusAuthenticationFailed is the reply to invalid credentials (RFC 4954).
const statusAuthenticationFailed = 535

// logIn authenticates with accessToken if there is one, and otherwise with any password.
// It sends credentials only over TLS or to this machine.
func (s *smtpServer) logIn(ctx context.Context, client *smtp.Client, accessToken string) error {
	username, err := s.Username.Reveal(ctx, s.secrets)
	if err != nil {
		return err
	}
	_, offered := client.Extension("AUTH")
	mechanisms := strings.Fields(strings.ToUpper(offered))
	if accessToken != "" {
		address, _ := netip.ParseAddr(s.Host) // a host name gives the zero address, which is not loopback
		switch {
		case s.TLS == "none" && s.Host != "localhost" && !address.IsLoopback():
			return errors.New("an OAuth token is not sent to another machine with tls: none")
		case !slices.Contains(mechanisms, "XOAUTH2"):
			return errors.New("the server does not offer XOAUTH2; it offers: " + cmp.Or(offered, "no authentication"))
		}
		return client.Auth(smtp.XOAuth2Auth(username, accessToken))
	}
	if s.Password == "" {
		return nil
	}
	password, err := s.secrets.Reveal(ctx, s.Password)
	if err != nil {
		return err
	}
	password = strings.TrimRight(password, "\r\n") // as `echo` or an editor leaves it
	switch {
	case slices.Contains(mechanisms, "PLAIN"):
	case slices.Contains(mechanisms, "LOGIN"):
		return client.Auth(smtp.LoginAuth(username, password, s.Host, false))
	case slices.Contains(mechanisms, "XOAUTH2"):
		return errors.New("the server offers XOAUTH2 and no password login; set oauth2 instead of password")
	}
	return client.Auth(smtp.PlainAuth("", username, password, s.Host, false))
}

// runSession calls use with an authenticated client. If the server rejects an access token, it retries once with a new one.
func (s *smtpServer) runSession(ctx context.Context, sender string, use func(*smtp.Client) error) error {
	if s.tokenClient == nil {
		return s.connect(ctx, sender, "", use)
	}
	for attempt := 1; ; attempt++ {
		accessToken, err := s.tokenClient.GetToken(ctx)
		if err != nil {
			return err
		}
		isAuthenticated := false
		err = s.connect(ctx, sender, accessToken, func(client *smtp.Client) error {
			isAuthenticated = true
			return use(client)
		})
		reply, isReply := errors.AsType[*textproto.Error](err)
		if isAuthenticated || !isReply || reply.Code != statusAuthenticationFailed || attempt == 2 {
			return err
		}
		s.tokenClient.InvalidateToken(accessToken)
	}
}
