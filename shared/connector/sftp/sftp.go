// Package sftp is the file store on an SFTP server.
package sftp

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/sftp/sftpspec"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers the sftp connection, its actions and sftp.new_files.
func Connector() action.Connector { return sftpspec.Family.NewConnector(connection) }

type settings struct {
	Host           string         `input:"host,required" help:"The server's name or address."`
	Port           int            `input:"port" default:"22" help:"The server's port."`
	Username       action.Setting `input:"username,required" help:"The account."`
	Password       action.Secret  `input:"password" help:"The account's password. Set this, private_key or both."`
	PrivateKey     action.Secret  `input:"private_key" help:"The account's private key, in OpenSSH or PEM format."`
	Passphrase     action.Secret  `input:"passphrase" help:"The passphrase of private_key."`
	HostKey        action.Setting `input:"host_key,required" help:"The server's public key as ssh-keyscan prints it, or its SHA256: fingerprint. Write several on separate lines."`
	Root           string         `input:"root" help:"The directory that keys start at and cannot leave. Unless set, a key starts at the login directory, or with a leading slash at the server's root."`
	MaxConnections int            `input:"max_connections" default:"4" help:"The most SSH connections that one process opens."`
}

var connection = action.DefineConnection(action.ConnectionKind{
	Name:    "sftp",
	Help:    "An SFTP server, whose host key is verified.",
	Example: "host: sftp.example.com\nusername: acme\nprivate_key: {secret: SFTP_KEY}\nhost_key: SHA256:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU\n",
	Check:   checkSettings,
}, openStore)

func checkSettings(record *value.Record) error {
	if record.Get("password") == nil && record.Get("private_key") == nil {
		return errors.New("set password or private_key")
	}
	if host, _ := record.Get("host").(value.String); strings.ContainsAny(string(host), "/@ ") || strings.Count(string(host), ":") == 1 {
		return &value.Mismatch{Path: "host", Problem: "must be a name or an address alone; use port, username and root for the other parts of a URL"}
	}
	if port, isSet := record.Get("port").(value.Int); isSet && (port < 1 || port > 65535) {
		return &value.Mismatch{Path: "port", Problem: "must be from 1 to 65535"}
	}
	if limit, isSet := record.Get("max_connections").(value.Int); isSet && limit < 1 {
		return &value.Mismatch{Path: "max_connections", Problem: "must be 1 or more"}
	}
	if text, isLiteral := record.Get("host_key").(value.String); isLiteral {
		if _, err := parseHostKeys(string(text)); err != nil {
			return &value.Mismatch{Path: "host_key", Problem: err.Error()}
		}
	}
	return nil
}

func openStore(ctx context.Context, host action.Host, s settings) (action.Connection, error) {
	username, usernameErr := s.Username.Reveal(ctx, host.Secrets)
	hostKeyText, hostKeyErr := s.HostKey.Reveal(ctx, host.Secrets)
	authMethods, authErr := s.buildAuthMethods(ctx, host.Secrets)
	if err := errors.Join(usernameErr, hostKeyErr, authErr); err != nil {
		return nil, err
	}
	trustedKeys, err := parseHostKeys(hostKeyText)
	if err != nil {
		return nil, errors.New("host_key " + err.Error())
	}
	connections := newPool(&dialer{
		address:  net.JoinHostPort(strings.Trim(s.Host, "[]"), strconv.Itoa(s.Port)),
		username: username, authMethods: authMethods, trustedKeys: trustedKeys, root: s.Root,
	}, s.MaxConnections)
	return store{filestore.Tree{Mount: connections.mountFileSystem}, connections}, nil
}

func (s settings) buildAuthMethods(ctx context.Context, secrets action.Secrets) (methods []ssh.AuthMethod, _ error) {
	if s.PrivateKey != "" {
		signer, err := s.parsePrivateKey(ctx, secrets)
		if err != nil {
			return nil, err
		}
		methods = append(methods, ssh.PublicKeys(signer))
	}
	if s.Password == "" {
		return methods, nil
	}
	password, err := secrets.Reveal(ctx, s.Password)
	// A server that uses PAM may accept a password only as the response to a prompt.
	answerPrompts := func(_, _ string, questions []string, _ []bool) ([]string, error) {
		return slices.Repeat([]string{password}, len(questions)), nil
	}
	return append(methods, ssh.Password(password), ssh.KeyboardInteractive(answerPrompts)), err
}

func (s settings) parsePrivateKey(ctx context.Context, secrets action.Secrets) (ssh.Signer, error) {
	key, err := secrets.Reveal(ctx, s.PrivateKey)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(key, "PuTTY-User-Key-File") {
		return nil, errors.New("private_key is in PuTTY's format; export it from PuTTYgen as an OpenSSH key")
	}
	signer, err := ssh.ParsePrivateKey([]byte(key))
	if errors.As(err, new(*ssh.PassphraseMissingError)) {
		if s.Passphrase == "" {
			return nil, errors.New("private_key is encrypted; set passphrase")
		}
		var passphrase string
		passphrase, err = secrets.Reveal(ctx, s.Passphrase)
		if err != nil {
			return nil, err
		}
		signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(key), []byte(passphrase))
	}
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errors.New("passphrase does not decrypt private_key")
	}
	if err != nil { // its text may quote the key
		return nil, errors.New("private_key is not a private key in OpenSSH or PEM format, with its BEGIN and END lines and its line breaks")
	}
	return signer, nil
}

type store struct {
	filestore.Tree
	connections *pool
}

func (s store) Close() error { return s.connections.close() }

func (s store) NormalizePath(keyOrPrefix string) string {
	if s.connections.dialer.root == "" {
		return keyOrPrefix
	}
	return strings.TrimLeft(keyOrPrefix, "/")
}

// GetLocation has a hash of the username, which may be a secret.
func (s store) GetLocation() string {
	server := s.connections.dialer
	return fmt.Sprintf("sftp://%.4x@%s/%s", sha256.Sum256([]byte(server.username)), server.address, server.root)
}

// GetCurrentTime is truncated, since SFTP has times in whole seconds.
func (store) GetCurrentTime() time.Time { return time.Now().Truncate(time.Second) }

func (store) NewEntry(object *filestore.Object, listing *filestore.Listing) action.Entry {
	return filestore.RemoteEntry{Object: object, Listing: listing}
}
