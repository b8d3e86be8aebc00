// Package sftptest runs OpenSSH's server on loopback, for the current user.
package sftptest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/tadka/tadka/shared/testenv"
)

const programPath = "/usr/sbin/sshd"

// Server starts sshd in inetd mode for each connection, so no process outlives its client.
type Server struct {
	Port     int
	Username string
	// Directory is the login directory.
	Directory string
	// ClientKey is the authorized key, and PrivateKey its OpenSSH encoding.
	ClientKey  crypto.Signer
	PrivateKey string
	// HostKeys are an Ed25519 key and an ECDSA key.
	HostKeys []ssh.PublicKey

	mutex   sync.Mutex
	sockets []*net.TCPConn
}

func requireValue[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// Start returns a server that runs until the test ends, or skips the test if OpenSSH is missing.
func Start(t testing.TB) *Server {
	if _, err := os.Stat(programPath); err != nil {
		testenv.Missing(t, "OpenSSH's sshd")
	}
	_ = os.Mkdir("/run/sshd", 0o755) // sshd needs it only as root, which can create it
	configDirectory := t.TempDir()
	writeFile := func(name string, data []byte) string {
		filePath := filepath.Join(configDirectory, name)
		if err := os.WriteFile(filePath, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return filePath
	}
	listener := requireValue(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	server := &Server{Port: listener.Addr().(*net.TCPAddr).Port, Username: requireValue(user.Current()).Username, Directory: t.TempDir(), ClientKey: generateEd25519Key()}
	server.PrivateKey = string(encodePrivateKey(server.ClientKey))
	authorizedKeysPath := writeFile("authorized_keys", ssh.MarshalAuthorizedKey(requireValue(ssh.NewPublicKey(server.ClientKey.Public()))))
	config := fmt.Sprintf("AuthorizedKeysFile %q\nSubsystem sftp internal-sftp\nForceCommand internal-sftp -d %s\n", authorizedKeysPath, server.Directory) +
		"StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nDisableForwarding yes\n"
	for index, key := range []crypto.Signer{generateEd25519Key(), requireValue(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))} {
		server.HostKeys = append(server.HostKeys, requireValue(ssh.NewPublicKey(key.Public())))
		config += fmt.Sprintf("HostKey %q\n", writeFile(fmt.Sprint("host_key_", index), encodePrivateKey(key)))
	}
	configPath := writeFile("sshd_config", []byte(config))
	var processes sync.WaitGroup
	acceptEnded := make(chan struct{})
	go func() {
		defer close(acceptEnded)
		server.acceptConnections(t, listener, configPath, &processes)
	}()
	t.Cleanup(func() {
		listener.Close()
		<-acceptEnded
		server.DropConnections()
		processes.Wait()
	})
	return server
}

func generateEd25519Key() crypto.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	return requireValue(key, err)
}

func encodePrivateKey(key crypto.Signer) []byte {
	return pem.EncodeToMemory(requireValue(ssh.MarshalPrivateKey(key, "")))
}

func (s *Server) acceptConnections(t testing.TB, listener *net.TCPListener, configPath string, processes *sync.WaitGroup) {
	for {
		socket, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		descriptor := requireValue(socket.File())
		command := exec.Command(programPath, "-i", "-f", configPath)
		command.Stdin, command.Stdout = descriptor, descriptor
		s.mutex.Lock()
		s.sockets = append(s.sockets, socket)
		s.mutex.Unlock()
		if err := command.Start(); err != nil {
			t.Error(err)
		}
		descriptor.Close()
		processes.Go(func() {
			_ = command.Wait() // a dropped connection gives a nonzero status
			socket.Close()
		})
	}
}

// FormatHostKey returns the first host key in the format of host_key.
func (s *Server) FormatHostKey() string { return string(ssh.MarshalAuthorizedKey(s.HostKeys[0])) }

// GetConnectionCount returns the number of connections that the server has accepted.
func (s *Server) GetConnectionCount() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.sockets)
}

// DropConnections shuts down every open connection.
func (s *Server) DropConnections() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, socket := range s.sockets {
		_, _ = socket.CloseWrite(), socket.CloseRead() // it may be closed already
	}
}
