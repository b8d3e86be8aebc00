package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/shared/job"
)

func (a *app) controlCommands() []*cobra.Command {
	control := func(use, short, done string, args cobra.PositionalArgs, set func(context.Context, *session, string) error) *cobra.Command {
		command := &cobra.Command{Use: use, Short: short, Args: args, ValidArgsFunction: a.completeRecipes}
		command.Example = "  tadka " + command.Name() + " nightly-sync"
		command.RunE = a.inSession(local.Observer, func(ctx context.Context, s *session, args []string) error {
			name, err := s.parseScope(args)
			if err != nil {
				return err
			}
			if err := set(ctx, s, name); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]string{"recipe": name, "state": done})
			}
			a.notef("%s is %s.", cmp.Or(name, "The project"), done)
			return nil
		})
		return command
	}
	stop := func(stopped bool) func(context.Context, *session, string) error {
		return func(ctx context.Context, s *session, name string) error {
			return s.SetStopped(ctx, name, stopped)
		}
	}
	pause := func(paused bool) func(context.Context, *session, string) error {
		return func(ctx context.Context, s *session, name string) (err error) {
			err = s.SetPaused(ctx, name, paused)
			if control, readErr := s.Engine.Client.GetControl(ctx); err == nil && readErr == nil && !paused && control.IsPaused(name) {
				a.notef("The whole project is paused, and holds %s until `tadka resume`.", name)
			} else if err == nil && readErr == nil && !paused && name == job.ProjectScope {
				for _, recipePlan := range s.Client.ListPlans() {
					if control.HasOwnPause(recipePlan.Name) {
						a.notef("%s stays paused until `tadka resume %[1]s`.", recipePlan.Name)
					}
				}
			}
			return err
		}
	}
	return []*cobra.Command{
		control("start RECIPE", "Let a stopped recipe be triggered and called again", "started", cobra.ExactArgs(1), stop(false)),
		control("stop RECIPE", "Keep a recipe from being triggered or called", "stopped", cobra.ExactArgs(1), stop(true)),
		control("pause [RECIPE]", "Hold the jobs of a recipe, or of the project, and lose none", "paused", cobra.MaximumNArgs(1), pause(true)),
		control("resume [RECIPE]", "Let held jobs go on", "resumed", cobra.MaximumNArgs(1), pause(false)),
	}
}

func (a *app) recipesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "recipes",
		Short:   "List the recipes, with their state, next run and incidents",
		Example: "  tadka --stack acme-production recipes",
		Args:    cobra.NoArgs,
		RunE: a.inSession(local.Observer, func(ctx context.Context, s *session, _ []string) error {
			recipes, err := s.Recipes(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(recipes)
			}
			rows := [][]string{{"RECIPE", "STATE", "TRIGGER", "NEXT RUN", "DESCRIPTION"}}
			for _, r := range recipes {
				state := r.State
				if len(r.Incidents) > 0 && r.Plan != nil {
					state += ", failing"
				}
				rows = append(rows, []string{r.Name, state, r.Trigger, clockTime(r.NextRun), oneLine(r.Description, 80)})
			}
			if err := a.printTable(rows); err != nil {
				return err
			}
			return a.printIncidents(ctx, s)
		}),
	}
}

// printIncidents prints the project's pause and its active incidents, if there are any.
func (a *app) printIncidents(ctx context.Context, s *session) error {
	pause, err := s.DescribeProjectPause(ctx)
	if err != nil {
		return err
	}
	if pause != "" {
		fmt.Fprintf(a.out, "\n%s\n", printable(pause))
	}
	incidents, err := s.ListIncidents(ctx)
	if err != nil || len(incidents) == 0 {
		return err
	}
	rows := [][]string{{}, {"INCIDENT", "SUBJECT", "COUNT", "SINCE", "LATEST", "MESSAGE"}}
	for _, incident := range incidents {
		rows = append(rows, []string{
			string(incident.Kind), incident.Subject, strconv.Itoa(incident.Count),
			clockTime(incident.FirstAt), clockTime(incident.LastAt), oneLine(incident.Message, 2000),
		})
	}
	return a.printTable(rows)
}
