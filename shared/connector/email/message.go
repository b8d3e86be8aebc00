package email

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"html"
	"mime"
	"net/mail"
	"slices"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/tadka/tadka/shared/value"
)

// maxAttachments is Gmail's limit, and fits SES's 40 MB once encoded.
const maxAttachments = 25 << 20

// message is ready to send. Its content does not name the blind copies.
type message struct {
	id          string
	from        string
	to, cc, bcc []string
	content     []byte
}

// bare is addresses without names or brackets, quoted where they must be.
func bare(list []*mail.Address) (texts []string) {
	for _, a := range list {
		texts = append(texts, strings.Trim((&mail.Address{Address: a.Address}).String(), "<>"))
	}
	return texts
}

func (m *message) recipients() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.to, m.cc, m.bcc))))
}

// compose builds the message. Its id comes from key, so that a mailbox can tell a repeat.
func (in inputs) compose(key string) (*message, error) {
	from, errFrom := parseAddresses("from", in.From)
	to, errTo := parseAddresses("to", in.To...)
	cc, errCc := parseAddresses("cc", in.Cc...)
	bcc, errBcc := parseAddresses("bcc", in.Bcc...)
	replyTo, errReplyTo := parseAddresses("reply_to", in.ReplyTo...)
	page, errHTML := in.HTML.Render(escapeHTML)
	subject := strings.TrimSpace(in.Subject)
	switch err := cmp.Or(errFrom, errTo, errCc, errBcc, errReplyTo, errHTML); {
	case err != nil:
		return nil, err
	case len(from) != 1:
		return nil, errors.New("from must be one address, in the step or its connection")
	case len(to)+len(cc)+len(bcc) == 0:
		return nil, errors.New("to, cc and bcc are all empty")
	case strings.ContainsAny(subject, "\r\n"):
		return nil, errors.New("subject has a line break")
	}
	m := &message{from: bare(from)[0], to: bare(to), cc: bare(cc), bcc: bare(bcc)}
	m.id = fmt.Sprintf("%.16x%s", sha256.Sum256([]byte(key)), m.from[strings.LastIndex(m.from, "@"):])

	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	for header, list := range map[gomail.AddrHeader][]*mail.Address{gomail.HeaderFrom: from, gomail.HeaderTo: to, gomail.HeaderCc: cc, gomail.HeaderReplyTo: replyTo} {
		if len(list) > 0 {
			msg.SetAddrHeaderFromMailAddress(header, list...)
		}
	}
	msg.Subject(subject)
	msg.SetMessageIDWithValue(m.id)
	if in.Text != "" || page == "" {
		msg.AddAlternativeString(gomail.TypeTextPlain, in.Text)
	}
	if page != "" {
		msg.AddAlternativeString(gomail.TypeTextHTML, page)
	}
	if err := attach(msg, in.Attachments); err != nil {
		return nil, err
	}
	var content bytes.Buffer
	_, err := msg.WriteTo(&content)
	m.content = content.Bytes()
	return m, err
}

func attach(msg *gomail.Msg, files []*value.File) error {
	var size int64
	for _, file := range files {
		size += file.Size
	}
	if size > maxAttachments {
		return fmt.Errorf("attachments come to %d bytes, and the limit is %d MB", size, maxAttachments>>20)
	}
	for i, file := range files {
		content, err := file.Open()
		if err != nil {
			return err
		}
		contentType, _, _ := mime.ParseMediaType(file.ContentType)
		err = msg.AttachReader(cmp.Or(file.Name, fmt.Sprint("attachment-", i+1)), content, gomail.WithFileContentType(gomail.ContentType(contentType)))
		if err := cmp.Or(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// inTag keeps a value inside an attribute that has no quotes.
var inTag = strings.NewReplacer(" ", "&#32;", "\t", "&#9;", "\n", "&#10;", "\r", "&#13;", "\f", "&#12;")

// escapeHTML leaves fragments as they are, and joins a list of them.
func escapeHTML(before string, v value.Value) (string, error) {
	if fragment, ok := v.(value.HTML); ok {
		return string(fragment), nil
	}
	if list, ok := v.(value.Sequence); ok {
		items, err := value.Collect(list)
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(items, func(item value.Value) bool { return value.KindOf(item) != value.KindHTML }) {
			var joined strings.Builder
			for _, item := range items {
				joined.WriteString(string(item.(value.HTML)))
			}
			return joined.String(), nil
		}
	}
	text, err := value.Text(v)
	if text = html.EscapeString(text); strings.LastIndex(before, "<") > strings.LastIndex(before, ">") {
		text = inTag.Replace(text)
	}
	return text, err
}
