package sftp

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// trustedKey is one line of host_key.
type trustedKey struct {
	fingerprint string
	// keyType is empty if the line has only a fingerprint.
	keyType string
}

var fingerprintPattern = regexp.MustCompile(`(?:^|\s)(SHA256:[A-Za-z0-9+/]{43})=?(?:\s|$)`)

// parseHostKeys reads public keys, lines of known_hosts, and fingerprints as ssh-keygen -l prints them.
func parseHostKeys(text string) (keys []trustedKey, _ error) {
	for index, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		// The host names of a known_hosts line parse as options.
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		match := fingerprintPattern.FindStringSubmatch(line)
		switch {
		case err == nil:
			keys = append(keys, trustedKey{ssh.FingerprintSHA256(key), key.Type()})
		case match != nil:
			keys = append(keys, trustedKey{fingerprint: match[1]})
		default:
			return nil, fmt.Errorf("must have a public key such as ssh-ed25519 AAAA..., or a SHA256: fingerprint, but line %d has neither", index+1)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("must have a public key or a SHA256: fingerprint, but is empty")
	}
	return keys, nil
}

// hostKeyAlgorithms are the signature algorithms of each type of host key, in order of preference.
var hostKeyAlgorithms = []struct{ keyType, algorithm string }{
	{ssh.KeyAlgoED25519, ssh.KeyAlgoED25519},
	{ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA256}, {ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA384}, {ssh.KeyAlgoECDSA521, ssh.KeyAlgoECDSA521},
	{ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA512}, {ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA256}, {ssh.KeyAlgoRSA, ssh.KeyAlgoRSA},
}

// listHostKeyAlgorithms returns the algorithms with which a server can present one of trustedKeys, other than rejectedKeys.
func listHostKeyAlgorithms(trustedKeys []trustedKey, rejectedKeys []ssh.PublicKey) (algorithms []string) {
	for _, candidate := range hostKeyAlgorithms {
		isTrusted := slices.ContainsFunc(trustedKeys, func(key trustedKey) bool { return key.keyType == "" || key.keyType == candidate.keyType })
		isRejected := slices.ContainsFunc(rejectedKeys, func(key ssh.PublicKey) bool { return key.Type() == candidate.keyType })
		if isTrusted && !isRejected {
			algorithms = append(algorithms, candidate.algorithm)
		}
	}
	return algorithms
}

// untrustedKeyError is the result of the host key callback for a key that host_key lacks.
type untrustedKeyError struct{ key ssh.PublicKey }

func (untrustedKeyError) Error() string { return "the host key is not trusted" }

func checkHostKey(trustedKeys []trustedKey, presented ssh.PublicKey) error {
	if slices.ContainsFunc(trustedKeys, func(key trustedKey) bool { return key.fingerprint == ssh.FingerprintSHA256(presented) }) {
		return nil
	}
	return untrustedKeyError{presented}
}
