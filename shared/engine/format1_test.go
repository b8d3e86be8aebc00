package engine

import (
	"testing"
	"time"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/plan"
)

// The expected values were produced by the format 1 release. Running Step
// Functions executions hold the first, and replay compares the second with journals.
func TestStoredTexts(t *testing.T) {
	reference := chunkRange{"prefix-0", 33, 250}.formatReference(time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC))
	if expected := "prefix-0.11.7t.1nkq2e0"; reference != expected {
		t.Errorf("the chunk reference is %q, expected %q", reference, expected)
	}
	message := interpreter.NewTimeoutFailure(&plan.Step{Key: "try#1", Timeout: 90 * time.Second}).Message
	if expected := "try#1 did not finish within 1m30s"; message != expected {
		t.Errorf("the timeout message is %q, expected %q", message, expected)
	}
}
