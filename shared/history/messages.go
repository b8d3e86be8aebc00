package history

import (
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

// The statuses of a message that a job cannot have.
const (
	MessagePending    = "pending"
	MessageUnmatched  = "unmatched"
	MessageRolledBack = "rolled_back"
)

// Messages are the messages of one run of a route, whether or not it has an output.
type Messages struct {
	state interpreter.RouteState
	run   *StepRun
}

// Message is one of them. Input and Error are empty if the route is masked.
type Message struct {
	Input value.Value
	Rules value.List
	Error string
}

// ListStatuses returns the status of each message. One that a rollback has not reversed is still succeeded.
func (m *Messages) ListStatuses() []string {
	hasPendingUndo, depth := map[int]bool{}, len(m.run.Iterations)
	for _, iterations := range m.state.PendingUndos {
		if len(iterations) > depth {
			hasPendingUndo[iterations[depth]] = true
		}
	}
	statuses := make([]string, m.state.Messages.Len())
	for index := range statuses {
		switch {
		case index < len(m.state.Results):
			status, _ := m.state.Results[index].(*value.Record).Get("status").(value.String)
			statuses[index] = string(status)
		case index == len(m.state.Results) && m.state.IsInMessage:
			statuses[index] = string(m.run.Status)
		default:
			statuses[index] = MessagePending
		}
		if statuses[index] == string(job.Succeeded) && m.state.IsRolledBack && !hasPendingUndo[index] {
			statuses[index] = MessageRolledBack
		}
	}
	return statuses
}

// Load returns the message at index.
func (m *Messages) Load(index int) (message Message, _ error) {
	var result *value.Record
	if index < len(m.state.Results) {
		result = m.state.Results[index].(*value.Record)
		message.Rules, _ = result.Get("rules").(value.List)
	} else if index == len(m.state.Results) {
		message.Rules = m.state.MatchedRules
	}
	if m.run.Masked {
		return message, nil
	}
	inputs, err := m.state.Messages.Slice(index, index+1)
	if err != nil {
		return message, err
	}
	failure, _ := result.Get("error").(*value.Record)
	errorText, _ := failure.Get("message").(value.String)
	message.Input, message.Error = job.RedactTokensInValue(inputs[0]), job.RedactTokens(string(errorText))
	return message, nil
}
