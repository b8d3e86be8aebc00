package recipe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/builtin"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// Decode reads what Plan.Encode wrote. It repeats none of the checks, so it fails
// only on damage, or on what the plan needs and this program lacks.
func Decode(data []byte, catalog *action.Catalog) (*plan.Plan, error) {
	parsed, err := plan.Parse(data)
	if err != nil {
		return nil, err
	}
	l := &loader{catalog: catalog, callees: map[string]*callee{}}
	l.Properties, l.Tables = parsed.Properties, parsed.Tables
	plan, err := l.rebuild(&parsed.Stored)
	if err != nil {
		return nil, fmt.Errorf("the plan of %s cannot run: %w", parsed.Stored.Signature.Name, err)
	}
	plan.RestoreEncoding(parsed)
	return plan, nil
}

// addUndefinedConnectors adds each of builtin.FallbackFiles that stored names and does not define.
func (l *loader) addUndefinedConnectors(stored *plan.Stored) {
	isOmitted := func(name string) bool {
		isUsed := strings.Contains(stored.Source, name+".")
		for _, connection := range stored.Connections {
			isUsed = isUsed || connection.Kind == name
		}
		isDefinition := func(fragment action.Fragment) bool {
			return fragment.Connector == name && fragment.Section == "connection"
		}
		return !isUsed || l.catalog.Connections[name] != nil || slices.ContainsFunc(stored.Definitions, isDefinition)
	}
	l.catalog, _ = AddConnectors(builtin.FallbackFiles, ".", l.catalog, isOmitted) // a test compiles every file
}

func (l *loader) rebuild(stored *plan.Stored) (_ *plan.Plan, err error) {
	l.Name, l.Environment, l.Lambda, l.samples = stored.Project, stored.Environment, stored.Lambda, stored.Samples
	if l.Zone, err = value.Zone(stored.Zone); err != nil {
		return nil, err
	}
	l.addUndefinedConnectors(stored)
	if err := l.restoreConnectors(stored.Definitions); err != nil {
		return nil, err
	}
	l.storedCodeFiles = stored.CodeFiles
	l.Topics, l.Connections = stored.Topics, map[string]*plan.Connection{}
	for _, name := range keysOf(stored.Connections) {
		s := stored.Connections[name]
		kind := l.catalog.Connections[s.Kind]
		if kind == nil {
			return nil, fmt.Errorf("this program has no connections of the kind %s, which %s is", s.Kind, s.Name)
		}
		settings, _ := s.Settings.Value.(*value.Record)
		l.Connections[name] = &plan.Connection{Name: s.Name, Kind: kind, Settings: settings}
	}
	for name, signature := range stored.Callees {
		if signature != nil {
			l.callees[name] = &callee{signature, "function", &taint{masked: signature.MaskedResult}, nil, nil}
		}
	}

	doc := source.ParseStored(File(stored.Signature.Name), []byte(stored.Source))
	if !doc.Root.Is(source.Mapping) || doc.Root.HasErrors() {
		return nil, fmt.Errorf("its source is damaged: %v", doc.Diagnostics())
	}
	c := l.compiler(stored.Signature.Name, doc)
	c.header()
	plan := c.plan
	plan.Signature, plan.Lambda = stored.Signature, stored.Lambda
	if stored.Outline {
		plan.Tables = l.Tables
	} else {
		c.body()
		c.settle()
	}
	plan.Signature, plan.Description, plan.Disabled = stored.Signature, stored.Description, stored.Disabled
	plan.FailureInterval, plan.InheritsOnFailure = stored.FailureInterval, stored.InheritsOnFailure
	if plan.OnFailure = stored.Callees[stored.OnFailure]; plan.OnFailure != nil {
		plan.Callees[stored.OnFailure] = plan.OnFailure
	}
	return plan, c.broken
}
