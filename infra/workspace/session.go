package workspace

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/tadka/tadka/infra/aws/stack"
	"github.com/tadka/tadka/infra/codepool"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/secret"
)

// Session is the operations on the local store, or on a deployed stack.
type Session struct {
	*ops.Ops
	Engine *engine.Components
	// LocalProject and Host are nil for a stack, and Stack is nil otherwise.
	LocalProject *Project
	Host         *local.Host
	Stack        *stack.Stack

	invalidNames []string
	// codePool is nil for a stack.
	codePool *codepool.Pool
}

// OpenSession opens w.Stack if it is set, and otherwise the local store in role.
func (w *Workspace) OpenSession(ctx context.Context, role local.Role, log *slog.Logger) (*Session, error) {
	if w.Stack != "" {
		return w.openStack(ctx, log)
	}
	p, err := w.LoadPartialProject()
	if err != nil {
		return nil, err
	}
	return OpenLocalSession(p, role, func(config *engine.Config) { config.Log = log })
}

// DefaultListenAddress is the default address of the server and the console.
const DefaultListenAddress = "127.0.0.1:8080"

// OpenLocalSession opens the local store of p. configure may change the engine's configuration.
func OpenLocalSession(p *Project, role local.Role, configure func(*engine.Config)) (*Session, error) {
	codePool := codepool.New(p.Dir)
	h, err := local.Open(local.Options{Dir: p.Dir, Environment: p.Environment, Role: role, Assemble: func(config engine.Config) *engine.Components {
		config.GatewayURL = "http://" + DefaultListenAddress
		config.JobURL = config.GatewayURL + "/jobs/"
		config.CodeRunner = codePool
		configure(&config)
		return host.Assemble(config, secret.Local(p.Dir, p.Environment))
	}})
	if err != nil {
		return nil, err
	}
	s := &Session{Ops: ops.New(h.Engine, userName()), Engine: h.Engine, LocalProject: p, Host: h, codePool: codePool}
	s.HasRecipeFile = p.HasRecipeFile
	s.deployPlans(p, p.All(), p.ListRecipeErrors())
	return s, nil
}

// deployPlans deploys plans. The keys of recipeErrors are the invalid recipes of p.
func (s *Session) deployPlans(p *Project, plans []*plan.Plan, recipeErrors map[string]string) {
	// The sweeper fails the jobs of a recipe that is in neither list, so a recipe
	// enters its new list before it leaves the old one.
	invalidNames := slices.Collect(maps.Keys(recipeErrors))
	s.Engine.Client.SetInvalidRecipes(slices.Concat(s.invalidNames, invalidNames))
	s.Engine.Client.Deploy(plans...)
	s.Engine.Client.SetInvalidRecipes(invalidNames)
	s.invalidNames = invalidNames
	s.SetLocalProject(p.Project, recipeErrors)
}

// ConnectStack connects to w.Stack and verifies its environment.
func (w *Workspace) ConnectStack(ctx context.Context) (*stack.Stack, error) {
	deployed, err := stack.Connect(ctx, w.Stack, host.RuntimeCatalog())
	if err == nil && w.Environment != "" && w.Environment != deployed.Environment {
		return nil, NewUsageError("the stack %s is of the environment %s, not %s", w.Stack, deployed.Environment, w.Environment)
	}
	return deployed, err
}

func (w *Workspace) openStack(ctx context.Context, log *slog.Logger) (*Session, error) {
	deployed, err := w.ConnectStack(ctx)
	if err != nil {
		return nil, err
	}
	outlines, err := deployed.Outlines(ctx)
	if err != nil {
		return nil, err
	}
	return NewStackSession(deployed, outlines, log), nil
}

// NewStackSession returns a session on deployed, whose recipes have outlines.
func NewStackSession(deployed *stack.Stack, outlines []*plan.Plan, log *slog.Logger) *Session {
	config := deployed.Config()
	config.Log, config.JobURL = log, deployed.JobURL
	e := host.Assemble(config, deployed.Secrets)
	e.Client.Deploy(outlines...)
	operations := ops.New(e, userName())
	operations.FetchPlan, operations.LogsURL, operations.TestRemoteConnection = deployed.FetchPlan, deployed.LogsURL, deployed.TestConnection
	return &Session{Ops: operations, Engine: e, Stack: deployed}
}

func userName() string {
	if current, err := user.Current(); err == nil {
		return cmp.Or(os.Getenv("TADKA_USER"), current.Username)
	}
	return cmp.Or(os.Getenv("TADKA_USER"), "unknown")
}

// StartHost starts the local host's background tasks. A stack runs its own.
func (s *Session) StartHost() {
	if s.Host != nil {
		s.Host.Start()
	}
}

// minDrainTimeout is how long a running step may delay the end of the process, unless a step's timeout is longer.
const minDrainTimeout = 15 * time.Minute

// getDrainTimeout returns a timeout within which any running step of the current plans ends and is recorded.
func (s *Session) getDrainTimeout() time.Duration {
	timeout := minDrainTimeout
	for _, recipePlan := range s.Client.ListPlans() {
		for step := range recipePlan.Live() {
			if step.RunsOnOneWorker() {
				timeout = max(timeout, step.Timeout+time.Minute)
			}
		}
	}
	return timeout
}

// Close drains the running steps and closes the store.
func (s *Session) Close() error {
	if s.Host == nil {
		return s.Engine.Connections.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.getDrainTimeout())
	defer cancel()
	defer s.codePool.Close()
	return errors.Join(s.Host.Close(ctx), ctx.Err())
}

// ResolveRecipe turns what the user typed into the name of a recipe that can run.
func (w *Workspace) ResolveRecipe(s *Session, typed string) (string, error) {
	if s.LocalProject == nil {
		return typed, nil
	}
	name := s.LocalProject.ResolveRecipeName(typed)
	return name, w.RequireRecipe(s.LocalProject, name)
}
