package email

import (
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"strings"

	"golang.org/x/net/idna"

	"github.com/tadka/tadka/shared/value"
)

var (
	// listEntry matches the text up to a semicolon that is outside quotes.
	listEntry = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|[^;])+`)
	// commaFragment matches the text up to a comma that is outside quotes.
	commaFragment = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|[^,])+`)
	namedAddress  = regexp.MustCompile(`^([^<>"]*)(<[^<>]+>)$`)
	// addressLike matches a display name that may be another recipient, mistyped or missing its separator.
	addressLike = regexp.MustCompile(`@|\w\.[a-z]{2,}\s*,`)
)

// parseAddresses reads lists of addresses, and converts their domains to ASCII. inputName is for errors.
func parseAddresses(inputName string, lists ...string) ([]*mail.Address, error) {
	var addresses []*mail.Address
	for _, list := range lists {
		for _, entry := range listEntry.FindAllString(strings.TrimSpace(list), -1) {
			parsed, err := parseEntry(strings.Trim(entry, ", \t"))
			if err != nil {
				return nil, &value.Mismatch{Path: inputName, Problem: fmt.Sprintf("must be addresses such as ops@example.com, not %q%v", list, err)}
			}
			addresses = append(addresses, parsed...)
		}
	}
	return addresses, nil
}

var errInvalidAddress = errors.New(`; separate addresses with semicolons, and quote a display name: "Doe, Jane" <jane@example.com>`)

// parseEntry reads addresses that are separated by commas. Its error is a suffix for the caller's message.
func parseEntry(entry string) ([]*mail.Address, error) {
	if entry == "" {
		return nil, nil
	}
	if strings.ContainsAny(entry, "\r\n") {
		return nil, errors.New("; it has a line break")
	}
	addresses, err := mail.ParseAddressList(entry)
	if err != nil {
		addresses, err = parseUnquotedNames(entry)
	}
	if err != nil {
		return nil, errInvalidAddress
	}
	for _, address := range addresses {
		localPart, domain := splitAddress(address.Address)
		if isASCII(domain) {
			continue
		}
		asciiDomain, err := idna.Lookup.ToASCII(domain)
		if err != nil {
			return nil, fmt.Errorf("; the domain %q is invalid: %w", domain, err)
		}
		address.Address = localPart + "@" + asciiDomain
	}
	return addresses, nil
}

// parseUnquotedNames reads addresses as Outlook copies them, whose display names lack the quotes that RFC 5322 requires.
func parseUnquotedNames(entry string) ([]*mail.Address, error) {
	var addresses []*mail.Address
	pendingName := ""
	for _, fragment := range commaFragment.FindAllString(entry, -1) {
		if !strings.Contains(fragment, "@") {
			pendingName += fragment + ","
			continue
		}
		address, err := parseMailbox(strings.TrimSpace(pendingName + fragment))
		if err != nil {
			return nil, err
		}
		addresses, pendingName = append(addresses, address), ""
	}
	if pendingName != "" {
		return nil, errInvalidAddress
	}
	return addresses, nil
}

func parseMailbox(mailbox string) (*mail.Address, error) {
	match := namedAddress.FindStringSubmatch(mailbox)
	if match == nil {
		return mail.ParseAddress(mailbox)
	}
	address, err := mail.ParseAddress(match[2])
	if err != nil {
		return nil, err
	}
	address.Name = strings.TrimSpace(match[1])
	if addressLike.MatchString(strings.ReplaceAll(strings.ToLower(address.Name), strings.ToLower(address.Address), "")) {
		return nil, errInvalidAddress
	}
	return address, nil
}

// splitAddress splits at the last @, since a quoted local part may have one.
func splitAddress(address string) (localPart, domain string) {
	index := strings.LastIndex(address, "@")
	return address[:max(index, 0)], address[index+1:]
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f })
}
