package web

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/value"
)

// redirectCookies holds the Set-Cookie values of one request's redirects, by the origin that sent them.
type redirectCookies map[string]*originCookies

type originCookies struct {
	jar          *cookiejar.Jar
	names        []string
	headerValues []string
}

// store records the cookies of a redirect.
func (c redirectCookies) store(response *Response) {
	cookies := response.parseCookies()
	if len(cookies) == 0 {
		return
	}
	key := origin(response.url)
	if c[key] == nil {
		jar, _ := cookiejar.New(nil) // it never fails
		c[key] = &originCookies{jar: jar}
	}
	stored := c[key]
	stored.jar.SetCookies(response.url, cookies)
	stored.headerValues = append(stored.headerValues, response.Header.Values("Set-Cookie")...)
	for _, cookie := range cookies {
		stored.names = append(stored.names, cookie.Name)
	}
}

// addTo adds the stored cookies to request. They replace the request's own cookies of the same names.
func (c redirectCookies) addTo(request *http.Request) {
	if len(c) == 0 {
		return
	}
	stored := c[origin(request.URL)]
	if stored == nil {
		return
	}
	var pairs []string
	for pair := range strings.SplitSeq(strings.Join(request.Header.Values("Cookie"), ";"), ";") {
		name, _, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if name != "" && !slices.Contains(stored.names, name) {
			pairs = append(pairs, strings.TrimSpace(pair))
		}
	}
	request.Header.Del("Cookie")
	if len(pairs) > 0 {
		request.Header.Set("Cookie", strings.Join(pairs, "; "))
	}
	for _, cookie := range stored.jar.Cookies(request.URL) {
		request.AddCookie(cookie)
	}
}

// prependTo adds the Set-Cookie values that the origin of firstURL sent with redirects to the final response.
func (c redirectCookies) prependTo(response *Response, firstURL *url.URL) {
	if len(c) == 0 {
		return
	}
	if stored := c[origin(firstURL)]; stored != nil {
		response.Header["Set-Cookie"] = append(stored.headerValues, response.Header.Values("Set-Cookie")...)
	}
}

func (r *Response) parseCookies() []*http.Cookie { return (&http.Response{Header: r.Header}).Cookies() }

// GetCookies returns the last value that Set-Cookie gives each name, as it is sent back.
func (r *Response) GetCookies() *value.Record {
	cookies := value.NewRecord()
	for _, headerValue := range r.Header.Values("Set-Cookie") {
		pair, _, _ := strings.Cut(r.client.sent.Scrub(httpcontent.DecodeHeaderValue(headerValue)), ";")
		name, content, _ := strings.Cut(pair, "=")
		cookies.Set(strings.TrimSpace(name), value.String(strings.TrimSpace(content)))
	}
	return cookies
}
