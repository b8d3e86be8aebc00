package gateway

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"mime/multipart"
	"net/url"
	"strings"

	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

const (
	formType = "application/x-www-form-urlencoded"
	// charsetField is the field in which an HTML form declares its encoding.
	charsetField = "_charset_"
	maxPartCount = 1000
)

// splitForm returns the undecoded fields of a query or a form. As in browsers, a semicolon is data.
func splitForm(encoded string) (url.Values, error) {
	return url.ParseQuery(strings.ReplaceAll(encoded, ";", "%3B"))
}

// parseForm reads a query or a form whose text is in charset.
func parseForm(encoded, charset string, schema *value.Type) (*value.Record, error) {
	rawFields, err := splitForm(encoded)
	if err != nil {
		return nil, err
	}
	charset = cmp.Or(charset, rawFields.Get(charsetField))
	fields := make(url.Values, len(rawFields))
	for name, items := range rawFields {
		for _, item := range items {
			if err := addField(fields, formPart{name: name, content: []byte(item)}, charset); err != nil {
				return nil, err
			}
		}
	}
	return trigger.Form(fields, schema)
}

// formPart is an undecoded field. A charset of its own applies to its content alone.
type formPart struct {
	name, charset, filename, contentType string
	content                              []byte
}

func addField(fields url.Values, part formPart, formCharset string) error {
	name, nameErr := text.Decode([]byte(part.name), formCharset)
	content, contentErr := text.Decode(part.content, cmp.Or(part.charset, formCharset))
	if err := cmp.Or(nameErr, contentErr); err != nil {
		return fmt.Errorf("in the field %q, %w", part.name, err)
	}
	fields.Add(string(name), string(content))
	return nil
}

func parseMultipart(reader *multipart.Reader, charset string, schema *value.Type) (value.Value, error) {
	parts, err := readParts(reader)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		if part.name == charsetField {
			charset = cmp.Or(charset, string(part.content))
		}
	}
	fields, files := url.Values{}, map[string]value.List{}
	for _, part := range parts {
		if part.filename == "" {
			err = addField(fields, part, charset)
		} else {
			name := httpcontent.DecodeHeaderValue(part.name)
			files[name] = append(files[name], value.FileOf(httpcontent.DecodeHeaderValue(part.filename), part.contentType, part.content))
		}
		if err != nil {
			return nil, err
		}
	}
	return trigger.FormWithFiles(fields, files, schema)
}

// readParts returns the parts of reader, without their Content-Transfer-Encoding.
func readParts(reader *multipart.Reader) ([]formPart, error) {
	var parts []formPart
	for range maxPartCount + 1 {
		part, err := reader.NextPart() // it decodes quoted-printable
		if err == io.EOF {             //nolint:errorlint // a wrapped io.EOF is a truncated form
			return parts, nil
		}
		if err != nil {
			return nil, err
		}
		if part.FormName() == "" {
			return nil, fmt.Errorf("part %d has no valid Content-Disposition with a name", len(parts)+1)
		}
		var source io.Reader = part
		if strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
			source = base64.NewDecoder(base64.StdEncoding, part)
		}
		content, err := io.ReadAll(source)
		if err != nil {
			return nil, fmt.Errorf("in the field %q, %w", part.FormName(), err)
		}
		contentType := httpcontent.DecodeHeaderValue(part.Header.Get("Content-Type"))
		_, parameters := httpcontent.ParseMediaType(contentType)
		parts = append(parts, formPart{name: part.FormName(), charset: parameters["charset"], filename: part.FileName(), contentType: contentType, content: content})
	}
	return nil, fmt.Errorf("the form has more than %d parts", maxPartCount)
}
