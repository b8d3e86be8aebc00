package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/tadka/tadka/infra/aws/stack"
	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
)

// Finding is the result of a check. A check has one for each problem that it finds.
type Finding = stack.Finding

// incidentChecks are the checks that list the incidents of one kind.
var incidentChecks = []struct {
	kind                 job.IncidentKind
	name, successMessage string
}{
	{job.IncidentRecipe, "recipes", "all are valid"},
	{job.IncidentPoll, "polls", "no poll or schedule is failing"},
	{job.IncidentRequest, "requests", "none was rejected in the last hour"},
	{job.IncidentConnection, "connections", "none is unavailable"},
	{job.IncidentRename, "renames", "no recipe's state is stranded"},
}

// RunChecks checks the stack or the local store of w. A check that cannot be made fails.
func (w *Workspace) RunChecks(ctx context.Context, log *slog.Logger) ([]Finding, error) {
	if w.Stack != "" {
		return w.checkStack(ctx, log)
	}
	p, err := w.LoadProjectOrLastGood()
	if err != nil {
		return nil, err
	}
	s, err := OpenLocalSession(p, local.Observer, func(config *engine.Config) { config.Log = log })
	if err != nil {
		return nil, err
	}
	s.DeployProject(p)
	return slices.Concat(s.checkSecrets(ctx), s.checkServer(), s.checkStore(ctx)), s.Close()
}

func (w *Workspace) checkStack(ctx context.Context, log *slog.Logger) ([]Finding, error) {
	deployed, err := w.ConnectStack(ctx)
	if err != nil {
		return nil, err
	}
	findings := deployed.Doctor(ctx)
	s, err := w.openStack(ctx, log)
	if err != nil {
		return append(findings, buildFindings("store", "", err)...), nil
	}
	return append(findings, s.checkStore(ctx)...), s.Close()
}

// buildFindings returns a failed finding for each problem that is not nil, or else one that passed.
func buildFindings(check, successMessage string, problems ...error) (findings []Finding) {
	for _, problem := range problems {
		if problem != nil {
			findings = append(findings, Finding{Check: check, Message: problem.Error()})
		}
	}
	if len(findings) == 0 {
		return []Finding{{Check: check, OK: true, Message: successMessage}}
	}
	return findings
}

// checkStore runs the checks that both hosts have.
func (s *Session) checkStore(ctx context.Context) []Finding {
	pause, err := s.DescribeProjectPause(ctx)
	if pause != "" {
		err = errors.New(pause)
	}
	findings := buildFindings("pause", "the project is not paused", err)
	incidents, err := s.ListIncidents(ctx)
	for _, check := range incidentChecks {
		problems := []error{err}
		for _, incident := range incidents {
			if incident.Kind == check.kind {
				problems = append(problems, errors.New(incident.Describe()))
			}
		}
		findings = append(findings, buildFindings(check.name, check.successMessage, problems...)...)
	}
	problems, err := s.ListTableProblems(ctx)
	return append(findings, buildFindings("tables", "no table's rows are stranded", append(problems, err)...)...)
}

func (s *Session) checkSecrets(ctx context.Context) []Finding {
	recipesBySecret := map[action.Secret][]string{}
	for _, recipePlan := range s.Client.ListPlans() {
		for _, use := range recipePlan.Secrets() {
			recipesBySecret[use.Name] = append(recipesBySecret[use.Name], recipePlan.Name)
		}
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(recipesBySecret)) {
		if _, err := s.Engine.Config.Secrets.Reveal(ctx, name); err != nil {
			problems = append(problems, fmt.Errorf("%w (used by %s)", err, strings.Join(recipesBySecret[name], ", ")))
		}
	}
	return buildFindings("secrets", fmt.Sprintf("%d in use, all set", len(recipesBySecret)), problems...)
}

// checkServer fails if no server runs and a recipe's trigger needs one.
func (s *Session) checkServer() []Finding {
	if s.Host.IsServerRunning() {
		return buildFindings("server", "`tadka serve` is running")
	}
	for _, recipePlan := range s.Client.ListPlans() {
		if !recipePlan.Disabled && (recipePlan.Trigger.Schedule != nil || recipePlan.Trigger.Endpoint != nil) {
			return buildFindings("server", "", fmt.Errorf("`tadka serve` is not running, so triggers such as that of %s do not fire", recipePlan.Name))
		}
	}
	return buildFindings("server", "`tadka serve` is not running, and no trigger needs it")
}
