package mysql

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// The server's parser is exact if it needs one multiplication or division of two exact doubles.
const (
	maxExactDigits   = 15
	maxExactExponent = 22
)

// encodeJSON rejects a document with a number that MySQL, which stores a 64-bit integer or a double, would change.
func encodeJSON(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	encoded, err := s.EncodeByClass(v, c)
	if err != nil {
		return nil, err
	}
	document := string(encoded.(value.String))
	var rewritten strings.Builder
	var copiedOffset int64
	var inexactNumbers value.List
	decoder := jsontext.NewDecoder(strings.NewReader(document), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if token.Kind() != '0' || isParsedExactly(token.String()) {
			continue
		}
		text := token.String()
		number, err := value.ParseNumber(text)
		if err != nil {
			return nil, err
		}
		float, isExact := sql.ConvertToFloat(number, 64)
		if !isExact {
			return nil, newJSONNumberError(number, float)
		}
		rewritten.WriteString(document[copiedOffset:decoder.InputOffset()-int64(len(text))] + strconv.FormatFloat(float.Number, 'e', -1, 64))
		copiedOffset, inexactNumbers = decoder.InputOffset(), append(inexactNumbers, float)
	}
	if inexactNumbers == nil {
		return encoded, nil
	}
	return value.String(rewritten.String() + document[copiedOffset:]), checkServerParsing(s, inexactNumbers)
}

func isParsedExactly(number string) bool {
	_, signedErr := strconv.ParseInt(number, 10, 64)
	_, unsignedErr := strconv.ParseUint(number, 10, 64)
	digits := strings.TrimLeft(strings.Replace(number, ".", "", 1), "-0")
	return signedErr == nil || unsignedErr == nil || (len(digits) <= maxExactDigits && len(number) <= maxExactExponent && !strings.ContainsAny(number, "eE"))
}

// checkServerParsing has the server parse floats as JSON, since its parser can miss the nearest double.
func checkServerParsing(s *sql.Session, floats value.List) error {
	var echo string
	st := s.NewStatement()
	array := "[" + sql.JoinFunc(floats, ",", func(_ int, v value.Value) string { return strconv.FormatFloat(v.(sql.Float).Number, 'e', -1, 64) }) + "]"
	err := st.ScanRows("select cast("+st.AddParameter(array)+" as json)", func() {}, &echo)
	if err != nil {
		return err
	}
	for i, text := range strings.Split(strings.Trim(echo, "[]"), ", ") {
		stored, err := strconv.ParseFloat(text, 64)
		if err != nil || stored != floats[i].(sql.Float).Number {
			return newJSONNumberError(floats[i], value.String(text))
		}
	}
	return nil
}

func newJSONNumberError(number, stored value.Value) error {
	return fmt.Errorf("MySQL would store the number %.60s in JSON as %s; round it, or convert it to text", number, stored)
}
