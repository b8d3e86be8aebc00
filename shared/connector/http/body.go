package http

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"path"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

func (in inputs) body() (*web.Body, error) {
	switch {
	case in.JSON != nil:
		data, err := value.AppendJSON(nil, in.JSON)
		if err != nil {
			return nil, action.Errorf(action.TypeInput, "json: %w", err)
		}
		encoded, err := in.encodeText(string(data))
		return web.BodyOf("application/json", []byte(encoded)), err
	case in.Form != nil:
		form, err := pairs("form", in.Form)
		encoded := url.Values{}
		for name, items := range form {
			for _, item := range items {
				encodedName, nameErr := in.encodeText(name)
				encodedItem, itemErr := in.encodeText(item)
				encoded.Add(encodedName, encodedItem)
				err = cmp.Or(err, nameErr, itemErr)
			}
		}
		return web.BodyOf("application/x-www-form-urlencoded", []byte(encoded.Encode())), err
	case value.KindOf(in.Body) == value.KindString:
		encoded, err := in.encodeText(web.TextAt(in.Body, ""))
		return web.BodyOf(textType, []byte(encoded)), err
	case in.Multipart != nil:
		return multipartBody(in.Multipart)
	case in.Body != nil:
		return content(in.Body)
	}
	return nil, nil
}

const textType = "text/plain; charset=utf-8"

// encodeText returns the bytes of content in the charset that the step's Content-Type declares.
func (in inputs) encodeText(content string) (string, error) {
	_, parameters := httpcontent.ParseMediaType(in.getHeader("Content-Type"))
	if parameters["charset"] == "" {
		return content, nil
	}
	charset, err := text.LookupStrictEncoding(parameters["charset"])
	if err == nil {
		content, err = charset.NewEncoder().String(content)
	}
	if err != nil {
		return "", action.Errorf(action.TypeInput, "the body cannot be sent in the charset %s of its Content-Type: %w", parameters["charset"], err)
	}
	return content, nil
}

// content is a value as a body or a part.
func content(v value.Value) (*web.Body, error) {
	const binary = "application/octet-stream"
	contentType := textType
	switch v := v.(type) {
	case *value.File:
		return &web.Body{ContentType: cmp.Or(v.ContentType, mime.TypeByExtension(path.Ext(v.Name)), binary), Size: v.Size, Open: v.Open}, nil
	case value.Bytes:
		contentType = binary
	case *value.Record, value.Sequence:
		contentType = "application/json"
	}
	text, err := value.Text(v)
	return web.BodyOf(contentType, []byte(text)), err
}

// eachField visits a record's fields, a list's items one by one, and no nulls.
func eachField(record *value.Record, visit func(name string, v value.Value) error) error {
	for name, field := range record.All() {
		list, ok := field.(value.Sequence)
		if !ok {
			list = value.List{field}
		}
		for v, err := range list.All() {
			if err == nil && v != nil && v != value.Value(value.Skip) {
				err = visit(name, v)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func pairs(input string, record *value.Record) (url.Values, error) {
	values := url.Values{}
	return values, eachField(record, func(name string, v value.Value) error {
		if action.SecretOf(v) != "" {
			return action.Errorf(action.TypeInput, "%s.%s cannot be a secret; put it in the connection's headers or query", input, name)
		}
		if kind := v.Kind(); kind == value.KindRecord || kind == value.KindList || kind == value.KindFile {
			return action.Errorf(action.TypeInput, "%s.%s must be text or a number, not a %s", input, name, kind)
		}
		text, err := value.Text(v)
		values.Add(name, text)
		return err
	})
}

// multipartBody knows its length beforehand, as many servers insist, and
// streams its files.
func multipartBody(fields *value.Record) (*web.Body, error) {
	var framing bytes.Buffer
	var pieces []*web.Body
	frame := func() {
		pieces = append(pieces, web.BodyOf("", bytes.Clone(framing.Bytes())))
		framing.Reset()
	}
	writer := multipart.NewWriter(&framing)
	err := eachField(fields, func(name string, v value.Value) error {
		part, err := content(v)
		if err != nil {
			return err
		}
		disposition := `form-data; name="` + inQuotes.Replace(name) + `"`
		if file, ok := v.(*value.File); ok {
			disposition += `; filename="` + inQuotes.Replace(cmp.Or(file.Name, name)) + `"`
		}
		header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
		if !strings.HasPrefix(part.ContentType, "text/plain") || v.Kind() == value.KindFile {
			header.Set("Content-Type", strings.Join(strings.Fields(part.ContentType), " "))
		}
		_, err = writer.CreatePart(header)
		frame()
		pieces = append(pieces, part)
		return err
	})
	if err := cmp.Or(err, writer.Close()); err != nil {
		return nil, err
	}
	frame()
	body := &web.Body{ContentType: writer.FormDataContentType(), Open: func() (io.ReadCloser, error) {
		r, w := io.Pipe()
		go func() { w.CloseWithError(writePieces(w, pieces)) }()
		return r, nil
	}}
	for _, piece := range pieces {
		body.Size += piece.Size
	}
	return body, nil
}

// inQuotes escapes a part's names as browsers do.
var inQuotes = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A", `\`, `\\`)

func writePieces(w io.Writer, pieces []*web.Body) error {
	for _, piece := range pieces {
		r, err := piece.Open()
		if err != nil {
			return err
		}
		_, err = io.Copy(w, r)
		if err := cmp.Or(err, r.Close()); err != nil {
			return err
		}
	}
	return nil
}
