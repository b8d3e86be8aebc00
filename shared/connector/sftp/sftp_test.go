package sftp

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/sftp/sftptest"
	"github.com/tadka/tadka/shared/connector/web/webtest"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openHarness(t *testing.T, server *sftptest.Server, hostKey string) *webtest.Rig {
	harness := webtest.New(t, Connector()).Secret("KEY", server.PrivateKey).Open("sftp",
		`{"host":"127.0.0.1","port":%d,"username":%q,"private_key":{"secret":"KEY"},"host_key":%q}`, server.Port, server.Username, hostKey)
	t.Cleanup(func() { harness.Call.Connection.Close() })
	return harness
}

func generateHostKey(t *testing.T) ssh.Signer {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	requireNoError(t, err)
	return signer
}

func TestHostKeyIsVerified(t *testing.T) {
	server := sftptest.Start(t)
	otherKey := generateHostKey(t).PublicKey()
	otherLine, ecdsaLine := string(ssh.MarshalAuthorizedKey(otherKey)), string(ssh.MarshalAuthorizedKey(server.HostKeys[1]))
	for _, hostKey := range []string{
		ecdsaLine,
		"# 127.0.0.1:22 SSH-2.0-OpenSSH\r\n[127.0.0.1]:22 " + server.FormatHostKey(),
		"256 " + ssh.FingerprintSHA256(server.HostKeys[1]) + " comment (ECDSA)",
		otherLine + ecdsaLine,
	} {
		if err := openHarness(t, server, hostKey).Call.Connection.Test(t.Context()); err != nil {
			t.Errorf("with host_key %q: %v", hostKey, err)
		}
	}
	for _, hostKey := range []string{otherLine, ssh.FingerprintSHA256(otherKey)} {
		failure := openHarness(t, server, hostKey).Fail("sftp.list", nil, "sftp", ssh.FingerprintSHA256(server.HostKeys[0])+", which does not match host_key")
		if failure.IsUnavailable {
			t.Error("a mismatched host key counts as an outage")
		}
	}
}

func TestInvalidSettingsAreRejected(t *testing.T) {
	hostKey := ssh.FingerprintSHA256(generateHostKey(t).PublicKey())
	encryptedKey, err := ssh.MarshalPrivateKeyWithPassphrase(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "", []byte("correct"))
	requireNoError(t, err)
	harness := webtest.New(t, Connector()).Secret("ENCRYPTED", string(pem.EncodeToMemory(encryptedKey))).Secret("PASSPHRASE", "correct")
	for expected, override := range map[string]string{
		"line 1 has neither":          `{"host_key":"yes"}`,
		"is empty":                    `{"host_key":" "}`,
		"an address alone":            `{"host":"sftp://127.0.0.1"}`,
		"set password or private_key": `{"private_key":null}`,
		"is not a private key":        `{"private_key":{"secret":"MARKER"}}`,
		"set passphrase":              `{"passphrase":null}`,
		"does not decrypt":            `{"passphrase":{"secret":"MARKER"}}`,
		"<nil>":                       `{}`,
	} {
		record := webtest.Record(`{"host":"127.0.0.1","username":"u","host_key":%q,"private_key":{"secret":"ENCRYPTED"},"passphrase":{"secret":"PASSPHRASE"}}`, hostKey).Clone()
		for name, setting := range webtest.Record(override).All() {
			record.Set(name, setting)
		}
		message := fmt.Sprint(harness.TryOpen("sftp", webtest.JSON(record)))
		if !strings.Contains(message, expected) || strings.Contains(message, webtest.Marker) {
			t.Errorf("with %s the error is %s, expected %s", override, message, expected)
		}
	}
}

func TestSessionIsReusedAndReplaced(t *testing.T) {
	server := sftptest.Start(t)
	harness := openHarness(t, server, server.FormatHostKey())
	for expectedCount := 1; expectedCount <= 2; expectedCount++ {
		harness.Run("sftp.put", webtest.Record(`{"key":"in/a","content":"1"}`))
		absoluteKey := filepath.Join(server.Directory, "in/a")
		listing := webtest.JSON(harness.Run("sftp.list", webtest.Record(`{"prefix":%q}`, server.Directory+"/")))
		if !strings.Contains(listing, absoluteKey) || server.GetConnectionCount() != expectedCount {
			t.Errorf("after %d connections, expected %d, the listing is %s", server.GetConnectionCount(), expectedCount, listing)
		}
		harness.Run("sftp.get", webtest.Record(`{"key":%q}`, absoluteKey))
		server.DropConnections()
	}
}

func TestUnreachableServerIsUnavailable(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	go func() {
		if socket, err := listener.Accept(); err == nil {
			listener.Close()
			socket.Close()
		}
	}()
	harness := openPasswordHarness(t, listener, "MARKER")
	for _, cause := range []string{"cannot be reached", "connection refused"} {
		if failure := harness.Fail("sftp.put", webtest.Record(`{"key":"a","content":"1","overwrite":false}`), "sftp", cause); !failure.IsUnavailable {
			t.Errorf("%s is not marked as unavailable", failure.Message)
		}
	}
}

type gateFunc func() error

func (f gateFunc) Begin() error { return f() }

func TestLostConnectionIsClassified(t *testing.T) {
	server := sftptest.Start(t)
	files := openHarness(t, server, server.FormatHostKey()).Call.Connection.(filestore.Store)
	ctx := action.WithEffectGate(t.Context(), gateFunc(func() error {
		server.DropConnections()
		return nil
	}))
	for _, isIdempotent := range []bool{false, true} {
		err := files.Put(ctx, "a", strings.NewReader("1"), filestore.Write{Token: "token", IsIdempotent: isIdempotent})
		failure, isTyped := errors.AsType[*action.Error](err)
		if !isTyped || failure.IsUnavailable != isIdempotent || (failure.Type == action.TypeUnknown) == isIdempotent {
			t.Errorf("with isIdempotent %t the error is %#v", isIdempotent, err)
		}
	}

	requireNoError(t, os.WriteFile(filepath.Join(server.Directory, "large"), make([]byte, 3*filestore.TransferBufferBytes), 0o600))
	_, download, err := files.Get(t.Context(), "large", filestore.Precondition{})
	requireNoError(t, err)
	server.DropConnections()
	_, err = io.Copy(io.Discard, download)
	download.Close()
	if failure, isTyped := errors.AsType[*action.Error](err); !isTyped || !failure.IsUnavailable {
		t.Errorf("the interrupted download returned %#v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	_, download, err = files.Get(ctx, "large", filestore.Precondition{})
	requireNoError(t, err)
	cancel()
	_, err = io.Copy(io.Discard, download)
	download.Close()
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the canceled download returned %#v", err)
	}
	requireNoError(t, files.Test(t.Context()))
}

func openPasswordHarness(t *testing.T, listener net.Listener, secretName string) *webtest.Rig {
	harness := webtest.New(t, Connector()).Secret("OTHER", "other").Open("sftp", `{"host":"127.0.0.1","port":%d,"username":"u","password":{"secret":%q},"host_key":%q}`,
		listener.Addr().(*net.TCPAddr).Port, secretName, ssh.FingerprintSHA256(generateHostKey(t).PublicKey()))
	t.Cleanup(func() { harness.Call.Connection.Close() })
	return harness
}

// serveInMemory is a server with no atomic rename, which accepts the password only through a prompt.
func serveInMemory(t *testing.T) net.Listener {
	requireNoError(t, sftp.SetSFTPExtensions())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	t.Cleanup(func() { listener.Close() })
	config := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, prompt ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
		if answers, err := prompt("", "", []string{"Password:"}, []bool{false}); err != nil || answers[0] != webtest.Marker {
			return nil, errors.New("incorrect password")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(generateHostKey(t))
	serveSocket := func(socket net.Conn) {
		defer socket.Close()
		_, channels, _, err := ssh.NewServerConn(socket, config)
		if err != nil {
			return
		}
		channel, requests, err := (<-channels).Accept()
		if err == nil && (<-requests).Reply(true, nil) == nil {
			_ = sftp.NewRequestServer(channel, sftp.InMemHandler()).Serve() // it ends with the connection
		}
	}
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go serveSocket(socket)
		}
	}()
	return listener
}

func TestServerWithPasswordAndNoAtomicRename(t *testing.T) {
	listener := serveInMemory(t)
	if failure := openPasswordHarness(t, listener, "OTHER").Fail("sftp.list", nil, "sftp", "unable to authenticate"); failure.IsUnavailable {
		t.Error("a rejected password counts as an outage")
	}
	harness := openPasswordHarness(t, listener, "MARKER")
	harness.Run("sftp.put", webtest.Record(`{"key":"a","content":"1"}`))
	harness.Run("sftp.put", webtest.Record(`{"key":"a","content":"22"}`))
	harness.Fail("sftp.put", webtest.Record(`{"key":"a","content":"333","overwrite":false}`), "sftp", "a exists")
	harness.Fail("sftp.append", webtest.Record(`{"key":"a","content":"333"}`), "sftp", atomicRenameExtension)
	webtest.Equal(t, harness.Run("sftp.get", webtest.Record(`{"key":"a"}`)).Get("size"), "2")
}
