package sqlserver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/sqlc-dev/teesql/parser"
)

// The packet types, tokens and status bits of MS-TDS.
const (
	packetBatch, packetRPC, packetReply, packetAttention, packetToken = 1, 3, 4, 6, 8
	packetTransaction, packetLogin, packetPrelogin                    = 14, 16, 18

	tokenColumns, tokenLoginAck, tokenRow, tokenEnvironment = 0x81, 0xAD, 0xD1, 0xE3
	tokenFedAuthInfo, tokenDone, tokenDoneInProc            = 0xEE, 0xFD, 0xFF

	statusMore, statusCount, statusAttention = 0x01, 0x10, 0x20
)

var littleEndian = binary.LittleEndian

func encodeUTF16(text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = littleEndian.AppendUint16(data, unit)
	}
	return data
}

func decodeUTF16(data []byte) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = littleEndian.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

func encodeDone(token byte, status uint16, rowCount int) []byte {
	return littleEndian.AppendUint64(append(littleEndian.AppendUint16([]byte{token}, status), 0, 0), uint64(rowCount))
}

// encodeRowCount is the response to DML inside a procedure or a trigger.
func encodeRowCount(rowCount int) []byte {
	return encodeDone(tokenDoneInProc, statusMore|statusCount, rowCount)
}

const latin1Collation = "\x09\x04\xd0\x00\x34"

// typeInfos are the TYPE_INFO of the types that the fixture can declare.
var typeInfos = map[string]string{
	"int": "\x26\x08", "bit": "\x68\x01", "money": "\x6e\x08", "real": "\x6d\x04", "guid": "\x24\x10", "datetime": "\x6f\x08", "datetimeoffset": "\x2b\x07",
	"decimal": "\x6a\x09\x0a\x02", "varchar": "\xa7\x32\x00" + latin1Collation, "nvarchar": "\xe7\x90\x01" + latin1Collation, "varbinary": "\xa5\x08\x00",
}

// encodeResult returns a result set. columns is a list such as "id:int name:nvarchar".
// A cell is an int, a string for nvarchar, or the bytes of a value with a one-byte length.
func encodeResult(columns string, rows ...[]any) []byte {
	fields := strings.Fields(columns)
	data := littleEndian.AppendUint16([]byte{tokenColumns}, uint16(len(fields)))
	for _, field := range fields {
		name, typeName, _ := strings.Cut(field, ":")
		data = append(append(data, "\x00\x00\x00\x00\x01\x00"+typeInfos[typeName]...), byte(len(name)))
		data = append(data, encodeUTF16(name)...)
	}
	for _, row := range rows {
		data = append(data, tokenRow)
		for _, cell := range row {
			switch cell := cell.(type) {
			case int:
				data = littleEndian.AppendUint64(append(data, 8), uint64(cell))
			case string:
				data = append(littleEndian.AppendUint16(data, uint16(len(encodeUTF16(cell)))), encodeUTF16(cell)...)
			case []byte:
				data = append(append(data, byte(len(cell))), cell...)
			}
		}
	}
	return append(data, encodeRowCount(len(rows))...)
}

// readTextParameter reads an nvarchar parameter of an RPC request.
func readTextParameter(request *bytes.Buffer) string {
	request.Next(2*int(request.Next(1)[0]) + 2) // the name, the status and the type
	maxLength := littleEndian.Uint16(request.Next(2))
	request.Next(len(latin1Collation))
	if maxLength != 0xFFFF {
		return decodeUTF16(request.Next(int(littleEndian.Uint16(request.Next(2)))))
	}
	request.Next(8) // the total length, before chunks
	var data []byte
	for {
		chunkLength := littleEndian.Uint32(request.Next(4))
		if chunkLength == 0 {
			return decodeUTF16(data)
		}
		data = append(data, request.Next(int(chunkLength))...)
	}
}

// tdsFixture is a TDS 7.4 server on loopback. It fails the test for a statement that teesql cannot parse.
type tdsFixture struct {
	t       *testing.T
	address string
	// respond returns the tokens for a statement.
	respond func(statement string) []byte
	// authority, if set, makes the login request a token from it.
	authority string

	mutex sync.Mutex
	// requests has each statement with its parameters' declarations, and each access token.
	requests []string
}

func (f *tdsFixture) start() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { listener.Close() })
	f.address = listener.Addr().String()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go f.serveConnection(conn)
		}
	}()
}

func readMessage(conn net.Conn) (packetType byte, message []byte, err error) {
	for header := make([]byte, 8); header[1]&1 == 0 && err == nil; {
		_, err = io.ReadFull(conn, header)
		if err == nil {
			payload := make([]byte, binary.BigEndian.Uint16(header[2:])-8)
			_, err = io.ReadFull(conn, payload)
			packetType, message = header[0], append(message, payload...)
		}
	}
	return packetType, message, err
}

func (f *tdsFixture) serveConnection(conn net.Conn) {
	defer conn.Close()
	for {
		packetType, message, err := readMessage(conn)
		if err != nil {
			return
		}
		reply := f.buildReply(packetType, message)
		header := append(binary.BigEndian.AppendUint16([]byte{packetReply, 1}, uint16(len(reply)+8)), 0, 0, 1, 0)
		_, err = conn.Write(append(header, reply...))
		if err != nil {
			return
		}
	}
}

func (f *tdsFixture) record(request string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.requests = append(f.requests, strings.Join(strings.Fields(request), " "))
}

func encodeToken(token byte, body string) []byte {
	return append(littleEndian.AppendUint16([]byte{token}, uint16(len(body))), body...)
}

func encodeFedAuthInfo(authority, resource string) []byte {
	const optionsSize = 4 + 2*9
	body, values := littleEndian.AppendUint32(nil, 2), []byte{}
	for i, text := range []string{authority, resource} {
		body = littleEndian.AppendUint32(littleEndian.AppendUint32(append(body, byte(i+1)), uint32(2*len(text))), uint32(optionsSize+len(values)))
		values = append(values, encodeUTF16(text)...)
	}
	return append(append(littleEndian.AppendUint32([]byte{tokenFedAuthInfo}, uint32(len(body)+len(values))), body...), values...)
}

func (f *tdsFixture) buildReply(packetType byte, message []byte) []byte {
	done := encodeDone(tokenDone, 0, 0)
	switch packetType {
	case packetPrelogin: // the version, no encryption, and federated authentication
		return []byte("\x00\x00\x10\x00\x06" + "\x01\x00\x16\x00\x01" + "\x06\x00\x17\x00\x01" + "\xff" + "\x10\x00\x03\xe8\x00\x00" + "\x02" + "\x01")
	case packetLogin, packetToken:
		if packetType == packetLogin && f.authority != "" {
			return append(encodeFedAuthInfo(f.authority, "https://database.example/"), done...)
		}
		if packetType == packetToken {
			f.record("token " + decodeUTF16(message[8:8+littleEndian.Uint32(message[4:])]))
		}
		return append(encodeToken(tokenLoginAck, "\x01\x74\x00\x00\x04\x00\x00\x00\x00\x00"), done...)
	case packetAttention:
		return encodeDone(tokenDone, statusAttention, 0)
	}
	request := bytes.NewBuffer(message[littleEndian.Uint32(message):]) // after ALL_HEADERS
	var statement, declarations string
	switch packetType {
	case packetTransaction:
		const descriptor = "\x08\x01\x00\x00\x00\x00\x00\x00\x00"
		changes := map[byte]string{5: "\x08" + descriptor + "\x00", 7: "\x09\x00" + descriptor, 8: "\x0a\x00" + descriptor} // begin, commit and rollback
		return append(encodeToken(tokenEnvironment, changes[request.Bytes()[0]]), done...)
	case packetBatch:
		statement = decodeUTF16(request.Bytes())
	case packetRPC:
		request.Next(6) // the id of sp_executesql, and the options
		statement, declarations = readTextParameter(request), readTextParameter(request)
	}
	err := f.checkSyntax(statement)
	if err != nil {
		f.t.Errorf("invalid T-SQL: %v\n%s", err, statement)
	}
	f.record(statement + " -- " + declarations)
	return append(f.respond(statement), done...)
}

// checkSyntax also compares the numbers of statements, since teesql skips some text that it cannot parse.
func (f *tdsFixture) checkSyntax(text string) error {
	script, err := parser.Parse(f.t.Context(), strings.NewReader(text))
	if err != nil {
		return err
	}
	statementCount := 0
	for _, batch := range script.Batches {
		statementCount += len(batch.Statements)
	}
	expectedCount := strings.Count(text, ";") + 1
	if statementCount != expectedCount {
		return fmt.Errorf("parsed %d statements, expected %d", statementCount, expectedCount)
	}
	return nil
}
