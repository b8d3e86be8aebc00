package recipe

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// The environments that every project has.
const (
	Sandbox    = "sandbox"
	Production = "production"
)

const (
	day                 = 24 * time.Hour
	defaultLambdaMemory = 512
	maxRetention        = 3650 * day
	unlimited           = math.MaxInt32
)

// overridable are the keys of project.yaml that an environment may also have.
var overridable = []string{"properties", "connections", "run_as", "retention", "lambda", "aws", "console", "on_failure"}

// layer is the top of project.yaml, or one environment, as it is written.
type layer struct {
	node        *source.Node
	properties  *value.Record
	connections map[string]*declared
	retention   time.Duration
}

// project reads project.yaml and says whether it is usable. A fault in one
// connection or table leaves the rest usable.
func (l *loader) project(root *source.Node, environment string) (usable bool) {
	l.Environment, l.Zone = cmp.Or(environment, Sandbox), time.UTC
	l.unreadable = !root.Is(source.Mapping) && !root.IsNull() || root.Partial
	root.Only("a project", slices.Concat([]string{"name", "description", "timezone", "environments", "tables", "topics"}, overridable)...)
	name := root.Need("a project", "name")
	if l.Name = name.AsText(); name.Is(source.Scalar) && !plainName.MatchString(l.Name) {
		name.Errorf("a project's name may hold only letters, digits, - and _")
	}
	root.Get("description").AsText()
	if zone := root.Get("timezone"); zone.AsText() != "" {
		if found, err := value.Zone(zone.Text); err != nil {
			zone.Errorf("%v", err)
		} else {
			l.Zone = found
		}
	}

	c := l.compiler("", root.Document)
	base := c.layer(root)
	layers := map[string]*layer{Sandbox: {}, Production: {}}
	for _, pair := range root.Get("environments").Entries() {
		if !plainName.MatchString(pair.Key.Text) {
			pair.Key.Errorf("an environment's name may hold only letters, digits, - and _")
		}
		pair.Value.Only("an environment", overridable...)
		layers[pair.Key.Text] = c.layer(pair.Value)
	}
	l.Environments = keysOf(layers)
	chosen := layers[l.Environment]
	if chosen == nil {
		if !l.unreadable {
			cmp.Or(root.Get("environments"), root).GetHead().Errorf("there is no environment %s%s", l.Environment, root.Document.SuggestOrListNames(l.Environment, l.Environments))
		}
		chosen, l.unreadable = &layer{}, true
	}
	l.Retention = cmp.Or(chosen.retention, base.retention, 30*day)
	if l.Environment == Production {
		l.Retention = cmp.Or(chosen.retention, base.retention, 90*day)
	}
	l.Lambda = overrideLambda(plan.Lambda{Memory: defaultLambdaMemory, Timeout: plan.DefaultLambdaTimeout}, root.Get("lambda"))
	l.Lambda = overrideLambda(l.Lambda, chosen.node.Get("lambda"))
	l.AWS = c.overrideAWS(c.overrideAWS(AWSSettings{}, root.Get("aws")), chosen.node.Get("aws"))
	l.Console = l.compileConsole(root, layers)
	l.failureHandlerNodes = [...]*source.Node{root.Get("on_failure"), chosen.node.Get("on_failure")}
	l.Properties = base.properties
	for name, v := range chosen.properties.All() {
		l.Properties.Set(name, v)
	}
	if l.propsType = typeOf(l.Properties); l.unreadable {
		l.propsType = value.AnyRecord
	}
	usable = root.Document.ErrorCount == 0

	for _, each := range layers {
		c.connections(each)
	}
	c.connections(base)
	l.Connections = map[string]*plan.Connection{}
	for name, d := range base.overriddenBy(chosen) {
		l.Connections[name] = d.connection
	}
	l.RunAs = map[string]map[string]*plan.Connection{}
	c.runAs(root.Get("run_as"))
	c.runAs(chosen.node.Get("run_as"))
	if layers[Production].node != nil || l.Environment == Production {
		warnOfSharedSystems(base.overriddenBy(layers[Sandbox]), base.overriddenBy(layers[Production]))
	}
	c.compileTables(root.Get("tables"))
	c.compileTopics(root.Get("topics"))
	return usable
}

func (c *compiler) layer(n *source.Node) *layer {
	y := &layer{node: n, properties: value.NewRecord(), retention: n.Get("retention").AsDurationInRange(time.Second, maxRetention)}
	overrideLambda(plan.Lambda{}, n.Get("lambda"))
	c.overrideAWS(AWSSettings{}, n.Get("aws"))
	for _, pair := range n.Get("properties").Entries() {
		v := c.literal(pair.Value, want{path: pair.Key.Text})
		if action.SecretOf(v) != "" {
			pair.Value.Errorf("a property cannot be a secret, since formulas and plans would hold it; put the secret in a connection")
		}
		y.properties.Set(pair.Key.Text, v)
	}
	return y
}
