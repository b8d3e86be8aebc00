package sql_test

import (
	"bytes"
	"net"
	"net/url"
	"sync/atomic"
)

// connectThroughProxy reopens the connection through a loopback proxy. The proxy forwards a message
// that contains trigger, in any letter case, and closes both sockets when the server responds to it.
func (d *db) connectThroughProxy(trigger string) {
	d.t.Helper()
	address, err := url.Parse(d.url)
	if err != nil {
		d.t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { listener.Close() })
	serverAddress := address.Host
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go proxyConnection(client, serverAddress, []byte(trigger))
		}
	}()
	address.Host = listener.Addr().String()
	if d.kind == "mysql" {
		address.RawQuery = "tls=false"
	}
	d.Open(d.kind, `{"url": %q}`, address)
	connection := d.Call.Connection
	d.t.Cleanup(func() { connection.Close() })
}

const mysqlPrepareCommand = 0x16

func proxyConnection(client net.Conn, serverAddress string, trigger []byte) {
	defer client.Close()
	server, err := net.Dial("tcp", serverAddress)
	if err != nil {
		return
	}
	var isTriggered atomic.Bool
	isPrepared := false // MySQL runs a prepared statement at the next message
	go forwardMessages(client, server, func(message []byte) bool {
		// MySQL's "READ COMMITTED" is not a COMMIT.
		lowered := bytes.ReplaceAll(bytes.ToLower(message), []byte("committed"), nil)
		hasTrigger := isPrepared || bytes.Contains(lowered, trigger)
		isPrepared = hasTrigger && len(message) > 4 && message[3] == 0 && message[4] == mysqlPrepareCommand
		isTriggered.Store(hasTrigger && !isPrepared)
		return true
	})
	forwardMessages(server, client, func([]byte) bool { return !isTriggered.Load() })
}

// forwardMessages copies source to destination until shouldForward is false, and then closes destination.
func forwardMessages(source, destination net.Conn, shouldForward func([]byte) bool) {
	defer destination.Close()
	buffer := make([]byte, 64<<10)
	for {
		length, err := source.Read(buffer)
		if err != nil || !shouldForward(buffer[:length]) {
			return
		}
		_, err = destination.Write(buffer[:length])
		if err != nil {
			return
		}
	}
}
