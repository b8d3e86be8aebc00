package job

import (
	"crypto/sha256"
	"strconv"
)

// RandomVersion is the version of the derivation for jobs that start now.
const RandomVersion = 1

// RandomPath accumulates the hash input from which one random draw derives:
// the job's seed, the step, and the retries and iterations around the step.
type RandomPath struct {
	text           []byte
	separatesIndex bool
}

// NewRandomPath starts the path of a step's draw with that number, counted from 1.
func NewRandomPath(j *Job, drawNumber int) RandomPath {
	text := strconv.AppendUint(append(make([]byte, 0, 128), '['), j.Seed[0], 10)
	text = strconv.AppendUint(append(text, ' '), j.Seed[1], 10)
	return RandomPath{text: strconv.AppendInt(append(text, "] "...), int64(drawNumber), 10), separatesIndex: j.separatesIterationIndex()}
}

// AddStep appends the key of the step that draws.
func (p *RandomPath) AddStep(stepKey string) { p.text = append(append(p.text, ' '), stepKey...) }

// AddRetry appends the retry count of a block that retries from its beginning.
func (p *RandomPath) AddRetry(retryCount int) {
	p.text = strconv.AppendInt(append(p.text, " try "...), int64(retryCount), 10)
}

// AddUndo appends the number of undo blocks that remain in a rollback.
func (p *RandomPath) AddUndo(remainingCount int) {
	p.text = strconv.AppendInt(append(p.text, " undo "...), int64(remainingCount), 10)
}

// AddIteration appends a loop's iteration index. Index 0 adds nothing.
func (p *RandomPath) AddIteration(loopKey string, index int) {
	if index == 0 {
		return
	}
	p.AddStep(loopKey)
	if p.separatesIndex {
		p.text = append(p.text, ' ')
	}
	p.text = strconv.AppendInt(p.text, int64(index), 10)
}

// DeriveSeed returns the ChaCha8 seed of the draw.
func (p *RandomPath) DeriveSeed() [sha256.Size]byte { return sha256.Sum256(p.text) }
