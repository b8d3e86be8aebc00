package secret

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[secret]"

// Redactor takes secrets out of text. Its zero value is ready, and it is safe
// for concurrent use.
type Redactor struct {
	mu     sync.RWMutex
	hidden map[string][]*form
}

// Hide adds a secret. Blank text hides nothing.
func (r *Redactor) Hide(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hidden == nil {
		r.hidden = map[string][]*form{}
	}
	if _, known := r.hidden[text]; !known {
		r.hidden[text] = formsOf(text)
	}
}

// Forget drops a credential that has been replaced.
func (r *Redactor) Forget(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.hidden, text)
}

// Redact masks every secret in a message. One that could be an ordinary word or
// number is masked only where it stands alone, so the rest stays readable.
func (r *Redactor) Redact(text string) string { return mask(text, r.find(text, true)) }

// Scrub masks secrets in data. One that could be an ordinary word or number is
// masked only after a credential's label, since elsewhere it may be the data itself.
func (r *Redactor) Scrub(data string) string { return mask(data, r.find(data, false)) }

// ScrubField is Scrub for the value of a JSON field or a header, whose name may be a credential's label.
func (r *Redactor) ScrubField(name, data string) string {
	spans := r.find(data, true)
	if len(spans) > 0 && !endsWithLabel(name+":") {
		spans = r.find(data, false)
	}
	return mask(data, spans)
}

// maxLabelBytes bounds a match of labelPattern.
const maxLabelBytes = 40

// labelPattern matches text that introduces a credential: an authentication scheme, or a name and its delimiter.
var labelPattern = regexp.MustCompile(
	`(?i)(\b(bearer|basic)( |%20|\+)|authorization\W{1,4}\w+ |(authorization|token|secret|password|passwd|pwd|(api|access|auth)[-_]?key)[\\"' ]{0,3}([:=>]|%3D)[\\"' []{0,4})$`,
)

func endsWithLabel(text string) bool {
	return labelPattern.MatchString(text[max(0, len(text)-maxLabelBytes):])
}

type span struct{ from, to int }

// find returns where the secrets are, in order, with overlapping places joined.
func (r *Redactor) find(text string, ordinaryToo bool) []span {
	var spans []span
	r.mu.RLock()
	for _, forms := range r.hidden {
		for _, f := range forms {
			for _, match := range f.find(text) {
				if ordinaryToo || !f.ordinary || endsWithLabel(text[:match.from]) {
					spans = append(spans, match)
				}
			}
		}
	}
	r.mu.RUnlock()
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var joined []span
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.from < joined[last].to {
			joined[last].to = max(joined[last].to, s.to)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func mask(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	at := 0
	for _, s := range spans {
		out.WriteString(text[at:s.from])
		out.WriteString(Mask)
		at = s.to
	}
	out.WriteString(text[at:])
	return out.String()
}

// ScrubReader is Scrub for a stream of any length.
func (r *Redactor) ScrubReader(source io.Reader) io.Reader {
	r.mu.RLock()
	defer r.mu.RUnlock()
	longest := 0
	for text := range r.hidden {
		longest = max(longest, len(text))
	}
	if longest == 0 {
		return source
	}
	return &scrubber{redactor: r, source: source, margin: longest * maxGrowth}
}

type scrubber struct {
	redactor *Redactor
	source   io.Reader
	// margin is how much is held back, since a secret may start in it.
	margin int
	held   []byte
	// preceding is the input just before held, which may be a label.
	preceding string
	ready     string
	err       error
}

func (s *scrubber) Read(p []byte) (int, error) {
	for s.ready == "" {
		if s.err != nil {
			return 0, s.err
		}
		s.fill()
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

func (s *scrubber) fill() {
	size := 4*s.margin + 64<<10
	s.held = slices.Grow(s.held, size-len(s.held))
	for len(s.held) < size && s.err == nil {
		var n int
		n, s.err = s.source.Read(s.held[len(s.held):size])
		s.held = s.held[:len(s.held)+n]
	}
	text, cut := string(s.held), len(s.held)
	if !errors.Is(s.err, io.EOF) {
		cut = max(0, cut-s.margin)
	}
	spans := s.redactor.find(s.preceding+text, false)
	for index := range spans {
		spans[index].from -= len(s.preceding)
		spans[index].to -= len(s.preceding)
	}
	spans = slices.DeleteFunc(spans, func(at span) bool { return at.from < 0 || at.from >= cut })
	if len(spans) > 0 {
		cut = max(cut, spans[len(spans)-1].to)
	}
	s.preceding = strings.Clone(text[max(0, cut-maxLabelBytes):cut])
	s.ready, s.held = mask(text[:cut], spans), append(s.held[:0], text[cut:]...)
}
