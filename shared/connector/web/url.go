package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

var (
	hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	pastHost  = regexp.MustCompile(`^[^/]+://[^/?#]+[/?#]`)
	// untidy is what may not stand in a URL. Left there, it makes net/url encode
	// the path afresh, which turns an escaped slash into a real one.
	untidy = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~:/?#\[\]@!$&'()*+,;=-]`)
)

// Escape percent-encodes all but letters, digits and -._~.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func tidy(text string) string {
	return untidy.ReplaceAllStringFunc(strings.TrimSpace(text), func(match string) string {
		if len(match) == 3 && match[0] == '%' {
			return match
		}
		return Escape(match)
	})
}

// ParseURL reads an absolute URL. Its error is the end of a sentence, and does
// not quote the URL.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(tidy(text))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("must start with https:// or http:// and a host")
	}
	return u, nil
}

// CheckURL finds a mistake in a connection's URL setting, if it is plain text.
func CheckURL(settings *value.Record, name string) error {
	text, ok := settings.Get(name).(value.String)
	if !ok {
		return nil
	}
	u, err := ParseURL(string(text))
	if err != nil {
		return &value.Mismatch{Path: name, Problem: err.Error()}
	}
	if u.User != nil {
		return &value.Mismatch{Path: name, Problem: "must not hold a user name or password, which would be kept in the plan"}
	}
	return nil
}

// RenderURL percent-encodes a template's values, and refuses any that would
// change the host or leave its place in the path. One whole value is used as it is.
func RenderURL(t value.Template) (string, error) {
	if whole, ok := t.Whole(); ok {
		return value.Text(whole)
	}
	var filled []int // the path segments that hold a value
	text, err := t.Render(func(before string, v value.Value) (string, error) {
		text, err := value.Text(v)
		if before == "" && hasScheme.MatchString(text) || hasScheme.MatchString(before) && !pastHost.MatchString(before) {
			return "", errHostValue
		}
		if !strings.ContainsAny(before, "?#") {
			filled = append(filled, strings.Count(before, "/"))
		}
		return Escape(text), err
	})
	if err != nil {
		return "", err
	}
	if len(t.Values) > 0 && hasScheme.MatchString(strings.TrimSpace(text)) && !pastHost.MatchString(t.Text[0]) {
		return "", errHostValue
	}
	for i, segment := range strings.Split(text[:strings.IndexAny(text+"?", "?#")], "/") {
		if slices.Contains(filled, i) && slices.Contains([]string{"", ".", ".."}, segment) {
			return "", action.Errorf(action.TypeInput, "a value in the URL's path is %q, which would name another resource", segment)
		}
	}
	return text, nil
}

var errHostValue = action.Errorf(action.TypeInput, "a value in a URL is percent-encoded and cannot give its host; use a connection's base_url, or give the whole URL as one formula")

// Resolve makes a URL absolute: a relative one goes after the base's path.
// It fails for one that is not on the connection's host.
func (c *Client) Resolve(text string) (*url.URL, error) {
	text = tidy(text)
	if c.base != nil && !hasScheme.MatchString(text) {
		text, _, _ = strings.Cut(text, "#")
		path, query, _ := strings.Cut(text, "?")
		joined := *c.base
		joined.RawQuery, joined.Fragment = "", ""
		if text = joined.String(); path != "" {
			text = strings.TrimSuffix(text, "/") + "/" + strings.TrimPrefix(path, "/")
		}
		if query = strings.Trim(c.base.RawQuery+"&"+query, "&"); query != "" {
			text += "?" + query
		}
	}
	u, err := ParseURL(text)
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "url %w, or the step must name a connection", err)
	}
	if c.base != nil && origin(u) != origin(c.base) {
		return nil, action.Errorf(action.TypeInput, "%s is not the connection's host, %s, so its credentials cannot go there", origin(u), origin(c.base))
	}
	return u, nil
}

// Follow resolves a link found in a reply. It must be on the reply's own host.
func (r *Response) Follow(link string) (string, error) {
	u, err := r.url.Parse(tidy(link))
	if err != nil {
		return "", r.client.Errorf("the next link is not a URL: %v", cause(err))
	}
	if origin(u) != origin(r.url) {
		return "", r.client.Errorf("the next link leads from %s to another host, %s", origin(r.url), origin(u))
	}
	return u.String(), nil
}

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return fmt.Sprintf("%s://%s:%s", u.Scheme, strings.ToLower(u.Hostname()), port)
}

// SetQuery gives parameters new values, and leaves the others as they were written. One with no values is removed.
func SetQuery(u *url.URL, query url.Values) {
	if len(query) == 0 {
		return
	}
	kept := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		return pair == "" || query.Has(name)
	})
	u.RawQuery = strings.TrimSuffix(strings.Join(append(kept, strings.ReplaceAll(query.Encode(), "+", "%20")), "&"), "&")
}
