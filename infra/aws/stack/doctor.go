package stack

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/tadka/tadka/infra/aws"
)

// Finding is the outcome of one of Doctor's checks.
type Finding struct {
	Check   string `json:"check"` // secrets, sweeper or dead letters
	OK      bool   `json:"ok"`
	Message string `json:"message"`
}

// Doctor checks the stack, and changes nothing. A check that cannot be made is not OK.
func (s *Stack) Doctor(ctx context.Context) []Finding {
	finding := func(check string, run func(context.Context) (string, error)) Finding {
		message, err := run(ctx)
		if err != nil {
			message = err.Error()
		}
		return Finding{check, err == nil, message}
	}
	return []Finding{finding("secrets", s.checkSecrets), finding("sweeper", s.checkSweeper), finding("dead letters", s.checkDeadLetters)}
}

func (s *Stack) checkSecrets(ctx context.Context) (string, error) {
	users, err := s.secretUsers(ctx)
	if err != nil {
		return "", err
	}
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(users)) {
		set, err := s.Secrets.Has(ctx, name)
		if err != nil {
			return "", err
		}
		if !set {
			slices.Sort(users[name])
			missing = append(missing, fmt.Sprintf("%s (for %s)", name, strings.Join(users[name], ", ")))
		}
	}
	if len(missing) > 0 {
		return "", fmt.Errorf("not set: %s; use `tadka --stack %s secrets set NAME`", strings.Join(missing, ", "), s.Names)
	}
	return fmt.Sprintf("%d in use, all set", len(users)), nil
}

// secretUsers gives the deployed recipes that use each secret.
func (s *Stack) secretUsers(ctx context.Context) (map[string][]string, error) {
	plans, err := s.FetchPlans(ctx)
	users := map[string][]string{}
	for _, deployed := range plans {
		for _, use := range deployed.Secrets() {
			users[string(use.Name)] = append(users[string(use.Name)], deployed.Name)
		}
	}
	return users, err
}

func (s *Stack) checkSweeper(ctx context.Context) (string, error) {
	beat, err := s.Store.LastBeat(ctx)
	ago := time.Since(beat.At).Round(time.Second)
	switch {
	case err != nil:
		return "", err
	case beat.At.IsZero():
		return "", fmt.Errorf("%s has not finished a run yet; it should every minute", s.Names.Sweeper())
	case ago > aws.Worrying:
		return "", fmt.Errorf("%s last finished a run %s ago; it should every minute", s.Names.Sweeper(), ago)
	case beat.Oldest > aws.Worrying:
		return "", fmt.Errorf("%d jobs are overdue, the worst by %s", beat.Overdue, beat.Oldest.Round(time.Second))
	}
	return fmt.Sprintf("ran %s ago and found %d overdue jobs", ago, beat.Overdue), nil
}

func (s *Stack) checkDeadLetters(ctx context.Context) (string, error) {
	const count = types.QueueAttributeNameApproximateNumberOfMessages
	out, err := sqs.NewFromConfig(s.cfg).GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: new(s.outputs[aws.OutputDeadLetters]), AttributeNames: []types.QueueAttributeName{count},
	})
	if err != nil {
		return "", err
	}
	if n := out.Attributes[string(count)]; n != "0" {
		return "", fmt.Errorf("about %s undelivered events are in the queue %s; run `tadka --stack %s dead-letters list`", n, s.Names.DeadLetters(), s.Names)
	}
	return "none", nil
}
