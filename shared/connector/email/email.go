// Package email sends mail by SMTP or Amazon SES.
package email

import (
	"cmp"
	"context"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers the smtp and ses connections, and email.send.
func Connector() action.Connector {
	return action.Connector{Connections: []*action.ConnectionKind{smtpConnection, sesConnection}, Actions: []*action.Spec{send}}
}

// mailer is a connection of either kind.
type mailer interface {
	defaultSender() string
	// deliver returns the id by which the service knows the message.
	deliver(ctx context.Context, m *message, idempotent bool) (string, error)
}

type inputs struct {
	From        string         `input:"from" help:"The sender. Unless set, the connection's."`
	To          []string       `input:"to" help:"Addresses, as a list or separated by commas or semicolons. Each may have a name: Ops <ops@example.com>."`
	Cc          []string       `input:"cc" help:"Addresses to copy."`
	Bcc         []string       `input:"bcc" help:"Addresses to copy, hidden from the other recipients."`
	ReplyTo     []string       `input:"reply_to" help:"Where replies go."`
	Subject     string         `input:"subject,required" help:"One line."`
	Text        string         `input:"text" help:"The body as plain text."`
	HTML        value.Template `input:"html" help:"The body as HTML. Values are escaped, unless html() made them."`
	Attachments []*value.File  `input:"attachments" help:"Files, up to 25 MB in all."`
}

var send = action.Define(action.Spec{
	Name: "email.send",
	Help: "Send an email. If the server refuses any recipient, it goes to none.",
	Example: `email.send:
  connection: mail
  to: ops@example.com
  subject: The load has finished
  html: <p>Job <b>${job.id}</b> has finished.</p>
`,
	Connections: []string{"smtp", "ses"},
	Output:      value.RecordOf(value.Field{Name: "message_id", Type: value.StringType}),
	Check: func(literals *value.Record, given []string, _ map[string]*action.Table) error {
		if !slices.ContainsFunc(given, func(name string) bool { return name == "to" || name == "cc" || name == "bcc" }) {
			return &value.Mismatch{Path: "to", Problem: "is missing"}
		}
		return checkAddresses(literals, "from", "to", "cc", "bcc", "reply_to")
	},
	DefersIntent: true,
}, func(ctx context.Context, call *action.Call, in inputs) (value.Value, error) {
	connection := call.Connection.(mailer)
	in.From = cmp.Or(in.From, connection.defaultSender())
	m, err := in.compose(call.Key)
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "%w", err)
	}
	id, err := connection.deliver(ctx, m, call.Idempotent)
	if err != nil {
		return nil, err
	}
	return value.NewRecord().Set("message_id", value.String(id)), nil
})

func checkAddresses(record *value.Record, names ...string) error {
	for _, name := range names {
		if text, ok := record.Get(name).(value.String); ok {
			if _, err := parseAddresses(name, string(text)); err != nil {
				return err
			}
		}
	}
	return nil
}
