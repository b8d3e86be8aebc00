package sftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
)

const (
	handshakeTimeout = 30 * time.Second
	probeTimeout     = 10 * time.Second
)

type dialer struct {
	address, username, root string
	authMethods             []ssh.AuthMethod
	trustedKeys             []trustedKey
}

// session is one SSH connection with its SFTP channel.
type session struct {
	*sftp.Client
	socket net.Conn
	// root is the root setting with its symbolic links resolved, or empty.
	root string
}

// close interrupts every request in flight.
func (s *session) close() { s.socket.Close() }

// isAlive sends a request, and closes the session unless the server responds.
func (s *session) isAlive() bool {
	timer := time.AfterFunc(probeTimeout, s.close)
	_, err := s.RealPath(".")
	isAlive := timer.Stop() && (err == nil || isServerResponse(err))
	if !isAlive {
		s.close()
	}
	return isAlive
}

func isServerResponse(err error) bool {
	return errors.As(err, new(*sftp.StatusError)) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

func (d *dialer) newUnavailableError(format string, args ...any) error {
	return &action.Error{Message: "the SFTP server " + d.address + " " + fmt.Sprintf(format, args...), IsUnavailable: true}
}

// dial connects once for each type of host key, since a fingerprint does not tell which type to request.
func (d *dialer) dial(ctx context.Context) (*session, error) {
	var rejectedKeys []ssh.PublicKey
	for {
		algorithms := listHostKeyAlgorithms(d.trustedKeys, rejectedKeys)
		if len(algorithms) == 0 {
			break
		}
		opened, err := d.openSession(ctx, algorithms)
		if untrusted, isUntrusted := errors.AsType[untrustedKeyError](err); isUntrusted {
			rejectedKeys = append(rejectedKeys, untrusted.key)
			continue
		}
		if negotiation, isMismatch := errors.AsType[*ssh.AlgorithmNegotiationError](err); isMismatch && negotiation.What == "host key" {
			break
		}
		return opened, d.convertDialError(ctx, err)
	}
	if len(rejectedKeys) == 0 {
		return nil, filestore.Errorf("the SFTP server %s has no supported host key of a type that host_key lists", d.address)
	}
	return nil, filestore.Errorf("the SFTP server %s presented the host key %s %s, which does not match host_key; no credentials were sent",
		d.address, rejectedKeys[0].Type(), ssh.FingerprintSHA256(rejectedKeys[0]))
}

func (d *dialer) convertDialError(ctx context.Context, err error) error {
	switch {
	case err == nil || errors.As(err, new(*action.Error)):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, new(net.Error)), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // a busy server closes new connections
		return d.newUnavailableError("cannot be reached: %v", err)
	}
	return filestore.Errorf("the login to the SFTP server %s failed: %v", d.address, err)
}

func (d *dialer) openSession(ctx context.Context, hostKeyAlgorithms []string) (_ *session, err error) {
	socket, err := (&net.Dialer{Timeout: handshakeTimeout}).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}
	opened := &session{socket: socket}
	defer context.AfterFunc(ctx, opened.close)()
	defer time.AfterFunc(handshakeTimeout, opened.close).Stop()
	defer func() {
		if err != nil {
			opened.close()
		}
	}()
	transport, channels, requests, err := ssh.NewClientConn(socket, d.address, &ssh.ClientConfig{
		User: d.username, Auth: d.authMethods, HostKeyAlgorithms: hostKeyAlgorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error { return checkHostKey(d.trustedKeys, key) },
	})
	if err != nil {
		return nil, err
	}
	// Concurrent writes are safe, since only complete temporary files are renamed.
	opened.Client, err = sftp.NewClient(ssh.NewClient(transport, channels, requests), sftp.UseConcurrentWrites(true), sftp.UseFstat(true))
	if err != nil || d.root == "" {
		return opened, err
	}
	opened.root, err = opened.RealPath(d.root)
	if err == nil {
		_, err = opened.Stat(opened.root)
	}
	if isServerResponse(err) {
		return nil, filestore.Errorf("the root %s cannot be opened on the SFTP server %s: %v", d.root, d.address, err)
	}
	return opened, err
}
