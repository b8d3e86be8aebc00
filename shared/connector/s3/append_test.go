package s3

import (
	"fmt"
	"testing"
)

func TestAppendLogResolvesAnInterruptedAttempt(t *testing.T) {
	addTokens := func(log appendLog, count int) appendLog {
		for index := range count {
			log = parseAppendLog(log.addToken(fmt.Sprint("other", index)).encodeMetadata(nil), nil)
		}
		return log
	}
	base, missing := addTokens(appendLog{origin: "etag"}, 100), appendLog{}
	for name, c := range map[string]struct {
		base, current                appendLog
		expectsApplied, expectsError bool
	}{
		"unchanged":              {base: base, current: base},
		"others appended":        {base: base, current: addTokens(base, maxLoggedTokens)},
		"applied":                {base: base, current: addTokens(base.addToken("own"), maxLoggedTokens-1), expectsApplied: true},
		"evicted from the log":   {base: base, current: addTokens(base.addToken("own"), maxLoggedTokens), expectsError: true},
		"moved away":             {base: base, current: missing, expectsError: true},
		"created by another":     {base: missing, current: addTokens(missing, 200)},
		"created by the attempt": {base: missing, current: addTokens(missing.addToken("own"), 200), expectsApplied: true},
	} {
		isApplied, err := c.current.isAttemptApplied(c.base, "log.txt", "own")
		if isApplied != c.expectsApplied || (err != nil) != c.expectsError {
			t.Errorf("%s: isApplied is %t, error is %v", name, isApplied, err)
		}
	}
}
