package filestore

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// Precondition restricts an operation to one state of a file. An empty field matches any.
type Precondition struct {
	ETag string
	// Version identifies the content. It is the ETag in a bucket, and a hash in a file system.
	Version string
}

// CheckETag returns ErrETagMismatch unless etag matches.
func (p Precondition) CheckETag(etag string) error {
	if p.ETag != "" && p.ETag != etag {
		return ErrETagMismatch
	}
	return nil
}

// anyETag is the if_etag that disables both parts of a precondition.
const anyETag = "*"

type etagInput struct {
	IfETag string `input:"if_etag" help:"The etag that the file must have, such as trigger.etag. Another fails the step with status 412. With *, any version is accepted."`
}

func (in etagInput) getETag() string {
	if in.IfETag == anyETag {
		return ""
	}
	return strings.Trim(in.IfETag, `"`)
}

// buildPrecondition requires if_etag, and the version of key that the job last read.
func (in etagInput) buildPrecondition(s step, key string) Precondition {
	if in.IfETag == anyETag {
		return Precondition{}
	}
	return Precondition{ETag: in.getETag(), Version: s.findReadVersion(key)}
}

// hashLocation identifies a file in the connector's state without its key, which may be masked.
func (s step) hashLocation(key string) string {
	digest := sha256.Sum256([]byte(s.store.GetLocation() + "\x00" + key))
	return fmt.Sprintf("%x", digest[:12])
}

// findReadVersion returns the version of key that the job last read, or "" if it has
// not read key or has written it since.
func (s step) findReadVersion(key string) string {
	location := s.hashLocation(key)
	for _, state := range slices.Backward(s.Memory) {
		for _, record := range state.(value.List) {
			version, isMatch := strings.CutPrefix(string(record.(value.String)), location)
			if isMatch {
				return version
			}
		}
	}
	return ""
}

// recordRead adds the version of key to the connector's state.
func (s step) recordRead(key, version string) {
	records, _ := s.Remember.(value.List)
	s.Remember = append(records, value.String(s.hashLocation(key)+version))
}

// recordWrite cancels an earlier recordRead of key.
func (s step) recordWrite(key string) {
	if s.findReadVersion(key) != "" {
		s.recordRead(key, "")
	}
}
