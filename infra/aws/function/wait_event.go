package function

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/tadka/tadka/infra/aws"
)

// isWaitEvent reports whether Step Functions or CloudTrail emitted payload for the
// waits of a Tadka stack. A job that it started could wait, and so trigger itself without limit.
func isWaitEvent(payload []byte, names aws.Names) bool {
	var event struct {
		Source string
		Detail struct {
			StateMachineARN   string
			RequestParameters struct{ StateMachineARN string }
			UserIdentity      struct{ ARN string }
		}
	}
	if json.Unmarshal(payload, &event) != nil || event.Source != "aws.states" {
		return false
	}
	// The suffix matches every stack, because two stacks could trigger each other.
	detail, waitsSuffix := event.Detail, aws.Names("").Waits()
	return strings.HasSuffix(detail.StateMachineARN, waitsSuffix) || strings.HasSuffix(detail.RequestParameters.StateMachineARN, waitsSuffix) ||
		strings.HasPrefix(path.Base(detail.UserIdentity.ARN), names.Prefix()) // a function's role session has the function's name
}
