package httpcontent

import (
	"regexp"
	"strings"
)

var xmlEncodingPattern = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)`)

// IsXML reports whether mediaType, which has no parameters, declares XML.
func IsXML(mediaType string) bool {
	return strings.HasSuffix(mediaType, "/xml") || strings.HasSuffix(mediaType, "+xml")
}

// FindXMLEncoding returns the encoding in the XML declaration of content, or "".
func FindXMLEncoding(content []byte) string {
	match := xmlEncodingPattern.FindSubmatch(content)
	if match == nil || strings.HasPrefix(strings.ToLower(string(match[1])), "utf-16") { // a declaration that reads as ASCII is not in UTF-16
		return ""
	}
	return string(match[1])
}
