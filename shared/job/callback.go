package job

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

const (
	// MaxReplyBytes is the maximum size of a callback's reply, which is stored in the callback's row.
	MaxReplyBytes = 128 << 10
	// MaxCallbackTextBytes is the maximum length of a callback's title and description together.
	MaxCallbackTextBytes = 32 << 10

	callbackSortPrefix = "c"
	callbackIDWidth    = 20
	// A token is tokenPrefix, the job's id, "_" and a secret of tokenSecretWidth characters.
	tokenPrefix      = "tcb_"
	tokenSecretWidth = 32
)

// Callback is the row of one run of a `callback` step. It is changed only by compare-and-swap.
type Callback struct {
	StepKey     string `cbor:"1,keyasint"`
	Title       string `cbor:"2,keyasint"`
	Description string `cbor:"3,keyasint,omitempty"`
	// Schema is the reply's *value.Type as JSON, and Zone names the time zone of its datetimes.
	Schema    []byte  `cbor:"4,keyasint,omitempty"`
	Zone      string  `cbor:"5,keyasint"`
	CreatedAt Instant `cbor:"6,keyasint"`
	// FirstAttempt is the job's GetFirstReusableAttempt when the step ran.
	FirstAttempt int  `cbor:"7,keyasint,omitempty"`
	IsMasked     bool `cbor:"8,keyasint,omitempty"`

	// Reply is the encoded reply, if RepliedAt is set. RepliedBy is empty for a reply to the URL.
	Reply     []byte  `cbor:"9,keyasint,omitempty"`
	RepliedAt Instant `cbor:"10,keyasint,omitempty"`
	RepliedBy string  `cbor:"11,keyasint,omitempty"`
	// HasTimedOut is set once the last wait for it has ended with no reply.
	HasTimedOut bool `cbor:"12,keyasint,omitempty"`

	ID string `cbor:"-"`
}

// CallbackStatus says whether a callback accepts a reply.
type CallbackStatus string

const (
	CallbackPending  CallbackStatus = "pending"
	CallbackAnswered CallbackStatus = "answered"
	CallbackClosed   CallbackStatus = "closed"
)

// GetStatus returns the status of c, which belongs to j.
func (c *Callback) GetStatus(j *Job) CallbackStatus {
	switch {
	case c.RepliedAt != 0:
		return CallbackAnswered
	case c.HasTimedOut || j.Status.Ended() || j.Cancelling || c.FirstAttempt != j.GetFirstReusableAttempt():
		return CallbackClosed
	}
	return CallbackPending
}

// DecodeCallback reads a callback's row. It returns nil for a nil row.
func DecodeCallback(row *store.Row) (*Callback, error) {
	if row == nil {
		return nil, nil
	}
	callback := &Callback{ID: strings.TrimPrefix(row.Sort, callbackSortPrefix)}
	return callback, store.Unmarshal(row.Data, callback)
}

// BuildCallbackKey returns the key of a job's callback.
func BuildCallbackKey(jobID, callbackID string) store.Key {
	return store.Key{Partition: BuildPartition(jobID), Sort: callbackSortPrefix + callbackID}
}

// BuildCallbackQuery selects a job's callbacks.
func BuildCallbackQuery(jobID string, limit int) store.Query {
	return store.Query{Partition: BuildPartition(jobID), From: callbackSortPrefix, To: "d", Limit: limit}
}

// DeriveCallbackToken returns the token of the callback that the step with stepKey
// creates under key. It derives from the job's secret seed, and is not stored in the callback's row.
func DeriveCallbackToken(j *Job, stepKey string, key EffectKey) string {
	seed := strconv.FormatUint(j.Seed[0], 10) + " " + strconv.FormatUint(j.Seed[1], 10)
	return tokenPrefix + j.ID + "_" + ComputeDigest(tokenSecretWidth, "callback", seed, DeriveIdempotencyKey(j.ID, stepKey, key))
}

var (
	tokenPattern = regexp.MustCompile(`^` + tokenPrefix + `([0-9a-z-]{1,64})_[0-9a-z]{` + strconv.Itoa(tokenSecretWidth) + `}$`)
	// secretPattern also matches a token that was truncated.
	secretPattern = regexp.MustCompile(`(` + tokenPrefix + `[0-9a-z-]{26,64}_)[0-9a-z]+`)
)

// ParseCallbackToken returns the ids of the job and the callback that token names.
func ParseCallbackToken(token string) (jobID, callbackID string, ok bool) {
	match := tokenPattern.FindStringSubmatch(token)
	if match == nil {
		return "", "", false
	}
	return match[1], ComputeDigest(callbackIDWidth, token), true
}

// RedactTokens replaces the secret part of each callback token in text.
func RedactTokens(text string) string {
	if !strings.Contains(text, tokenPrefix) {
		return text
	}
	return secretPattern.ReplaceAllString(text, "${1}[masked]")
}

// RedactTokensInValue applies RedactTokens to the text in content. It does not read blob storage.
func RedactTokensInValue(content value.Value) value.Value {
	redacted, _ := redactValue(content)
	return redacted
}

func redactValue(content value.Value) (_ value.Value, isChanged bool) {
	switch content := content.(type) {
	case value.String:
		redacted := value.String(RedactTokens(string(content)))
		return redacted, redacted != content
	case value.HTML, value.Identifier, value.Bytes:
		text, _ := value.Text(content)
		redacted := RedactTokens(text)
		if redacted != text {
			return value.String(redacted), true
		}
	case value.List:
		items, isChanged := redactItems(content)
		return value.List(items), isChanged
	case *value.Paged:
		if content.IsInMemory() {
			redacted, isChanged, _ := value.MapItems(content, func(_ int, item value.Value) (value.Value, bool, error) {
				redactedItem, isItemChanged := redactValue(item)
				return redactedItem, isItemChanged, nil
			})
			return redacted, isChanged
		}
	case value.Template:
		content.Values, isChanged = redactItems(content.Values)
		return content, isChanged
	case *value.Record:
		items, isChanged := redactItems(content.Values())
		if isChanged || slices.ContainsFunc(content.Names(), func(name string) bool { return RedactTokens(name) != name }) {
			redacted := value.NewRecord()
			for index, name := range content.Names() {
				redacted.Set(RedactTokens(name), items[index])
			}
			return redacted, true
		}
	}
	return content, false
}

// redactItems copies items only if one changes.
func redactItems(items []value.Value) (_ []value.Value, isChanged bool) {
	for i, item := range items {
		redacted, isItemChanged := redactValue(item)
		if !isItemChanged {
			continue
		}
		if !isChanged {
			items, isChanged = append([]value.Value(nil), items...), true
		}
		items[i] = redacted
	}
	return items, isChanged
}
