package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/aws/stack"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
)

func (a *app) newDeadLettersCommand() *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the dead letters, without their payloads", Args: cobra.NoArgs,
		Example: "  tadka --stack acme-production dead-letters list",
		RunE:    a.runOnStack(a.listDeadLetters),
	}
	var recipe string
	redrive := a.newDeadLetterAction("redrive", ops.OperationRedriveDeadLetters, "Send dead letters to their functions again, and remove them from the queue",
		func(ctx context.Context, deployed *stack.Stack, letter stack.DeadLetter) error {
			if letter.Function == "" && recipe != "" {
				letter.Function = deployed.Names.Function(recipe)
			}
			err := deployed.Redrive(ctx, letter)
			if errors.Is(err, stack.ErrNoTarget) {
				return fmt.Errorf("%w; name its recipe with --recipe", err)
			}
			return err
		})
	redrive.Flags().StringVar(&recipe, "recipe", "", "the `recipe` for dead letters that name no function")
	remove := a.newDeadLetterAction("delete", ops.OperationDeleteDeadLetters, "Remove dead letters from the queue", func(context.Context, *stack.Stack, stack.DeadLetter) error { return nil })
	return parent("dead-letters", "List and redrive the events that a stack could not deliver", list, redrive, remove)
}

// runOnStack returns the RunE of a command that requires --stack.
func (a *app) runOnStack(run func(ctx context.Context, deployed *stack.Stack, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if a.Stack == "" {
			return workspace.NewUsageError("%s needs --stack", command.CommandPath())
		}
		deployed, err := a.ConnectStack(command.Context())
		if err != nil {
			return err
		}
		return run(command.Context(), deployed, args)
	}
}

func (a *app) listDeadLetters(ctx context.Context, deployed *stack.Stack, _ []string) error {
	var letters []stack.DeadLetter
	err := deployed.VisitDeadLetters(ctx, func(letter stack.DeadLetter) (bool, error) {
		letters = append(letters, letter)
		return false, nil
	})
	if err != nil {
		return err
	}
	return a.printDeadLetters(letters)
}

func (a *app) printDeadLetters(letters []stack.DeadLetter) error {
	slices.SortStableFunc(letters, func(a, b stack.DeadLetter) int { return a.SentAt.Compare(b.SentAt) })
	if a.json {
		return a.printJSON(append([]stack.DeadLetter{}, letters...))
	}
	rows := [][]string{{"ID", "SENT", "KIND", "FUNCTION", "ERROR"}}
	for _, letter := range letters {
		rows = append(rows, []string{letter.ID, letter.SentAt.Format(time.RFC3339), letter.Kind, oneLine(letter.Function, 100), oneLine(letter.Error, 200)})
	}
	return a.printTable(rows)
}

// newDeadLetterAction returns a command that calls apply for each selected dead
// letter, and then deletes and prints those for which apply succeeded.
func (a *app) newDeadLetterAction(name string, operation ops.Operation, summary string, apply func(context.Context, *stack.Stack, stack.DeadLetter) error) *cobra.Command {
	var selectsAll bool
	command := &cobra.Command{
		Use: name + " (ID... | --all)", Short: summary, Example: "  tadka --stack acme-production dead-letters " + name + " --all",
		Args: func(_ *cobra.Command, ids []string) error {
			if selectsAll == (len(ids) > 0) {
				return errors.New("give either the ids of dead letters or --all")
			}
			return nil
		},
		RunE: a.runOnStack(func(ctx context.Context, deployed *stack.Stack, ids []string) error {
			var removed []stack.DeadLetter
			var failures []error
			startTime, missingIDs := time.Now(), slices.Clone(ids)
			err := deployed.VisitDeadLetters(ctx, func(letter stack.DeadLetter) (bool, error) {
				// A redriven letter that fails again returns as a new message, which --all must not select.
				if !slices.Contains(ids, letter.ID) && (!selectsAll || letter.SentAt.After(startTime)) {
					return false, nil
				}
				missingIDs = slices.DeleteFunc(missingIDs, func(id string) bool { return id == letter.ID })
				err := apply(ctx, deployed, letter)
				if err != nil {
					failures = append(failures, fmt.Errorf("dead letter %s: %w", letter.ID, err))
					return false, nil
				}
				removed = append(removed, letter)
				return true, nil
			})
			if err == nil && len(missingIDs) > 0 {
				err = fmt.Errorf("the queue has no dead letter %s", strings.Join(missingIDs, ", "))
			}
			if len(removed) > 0 {
				a.recordAudit(ctx, ops.AuditEntry{Action: operation, Detail: fmt.Sprintf("dead letters: %d", len(removed))})
			}
			return cmp.Or(a.printDeadLetters(removed), errors.Join(append(failures, err)...))
		}),
	}
	command.Flags().BoolVar(&selectsAll, "all", false, "select every dead letter")
	return command
}
