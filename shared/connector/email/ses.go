package email

import (
	"cmp"
	"context"
	"net/http"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/connector/web/sigv4"
	"github.com/tadka/tadka/shared/value"
)

type sesSettings struct {
	sigv4.Settings
	From             string `input:"from" help:"The sender of mail whose step names none. SES must have verified it or its domain."`
	ConfigurationSet string `input:"configuration_set" help:"The configuration set to send with."`
}

const maxSESRecipients = 50

var sesConnection = action.DefineConnection(action.ConnectionKind{
	Name:       "ses",
	Help:       "Amazon SES, through the recipe's role.",
	Example:    "from: Tadka <robot@example.com>\n",
	ServesHTTP: true,
	Check:      func(s *value.Record) error { return cmp.Or(web.CheckURL(s, "endpoint"), checkAddresses(s, "from")) },
	Grants: func(s *value.Record) []action.Grant {
		arn := "arn:${AWS::Partition}:ses:" + cmp.Or(web.TextAt(s, "region"), "${AWS::Region}") + ":${AWS::AccountId}:"
		// SES checks the sender's identity, its default configuration set and, in the sandbox, each recipient's.
		resources := []string{arn + "identity/*", arn + "configuration-set/" + cmp.Or(web.TextAt(s, "configuration_set"), "*")}
		return []action.Grant{{Actions: []string{"ses:SendEmail", "ses:SendRawEmail"}, Resources: resources}}
	},
}, func(ctx context.Context, host action.Host, s sesSettings) (action.Connection, error) {
	service := sigv4.Service{Type: "email", Host: "email", SigningName: "ses", TestPath: "/v2/email/account"}
	client, err := service.Open(ctx, host.Secrets, s.Settings)
	if err != nil {
		return nil, err
	}
	return &ses{client, s}, nil
})

type ses struct {
	*web.Client
	settings sesSettings
}

func (s *ses) defaultSender() string { return s.settings.From }

func (s *ses) deliver(ctx context.Context, m *message, idempotent bool) (string, error) {
	if n := len(m.recipients()); n > maxSESRecipients {
		return "", action.Errorf(action.TypeInput, "the mail has %d recipients, and SES takes at most %d", n, maxSESRecipients)
	}
	list := func(addresses []string) (items value.List) {
		for _, address := range addresses {
			items = append(items, value.String(address))
		}
		return items
	}
	body := value.NewRecord().
		Set("Destination", value.NewRecord().Set("ToAddresses", list(m.to)).Set("CcAddresses", list(m.cc)).Set("BccAddresses", list(m.bcc))).
		Set("Content", value.NewRecord().Set("Raw", value.NewRecord().Set("Data", value.Bytes(m.content))))
	if name := s.settings.ConfigurationSet; name != "" {
		body.Set("ConfigurationSetName", value.String(name))
	}
	reply, err := s.Call(ctx, web.Request{Method: http.MethodPost, URL: "/v2/email/outbound-emails", JSON: body, Idempotent: idempotent})
	return web.TextAt(reply, "MessageId"), err
}
