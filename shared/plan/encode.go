package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// A stored plan is this line, then a line of JSON each for the properties, the
// tables and a Stored.
const planFormat = "tadka plan 1\n"

// Stored is a recipe's source, and all that was resolved outside it.
type Stored struct {
	Signature   Signature `json:"Signature"`
	Project     string    `json:"Project"`
	Environment string    `json:"Environment"`
	Zone        string    `json:"Zone"`
	Description string    `json:"Description,omitempty"`
	Disabled    bool      `json:"Disabled,omitempty"`
	Outline     bool      `json:"Outline,omitempty"`
	Lambda      Lambda    `json:"Lambda,omitzero"`
	OnFailure   string    `json:"OnFailure,omitempty"`

	FailureInterval   time.Duration `json:"FailureInterval,omitempty"`
	InheritsOnFailure bool          `json:"InheritsOnFailure,omitempty"`

	Callees     map[string]*Signature       `json:"Callees,omitempty"`
	Topics      map[string]*Topic           `json:"Topics,omitempty"`
	Connections map[string]StoredConnection `json:"Connections,omitempty"`
	Samples     map[string]*value.Type      `json:"Samples,omitempty"`
	CodeFiles   map[string]string           `json:"CodeFiles,omitempty"`
	// Definitions are the parts of connector files that the plan uses.
	Definitions []action.Fragment `json:"Definitions,omitempty"`
	Source      string            `json:"Source"`
}

// StoredConnection is the encoded form of a Connection.
type StoredConnection struct {
	Name     string     `json:"Name"`
	Kind     string     `json:"Kind"`
	Settings value.JSON `json:"Settings"`
}

// part is one line of a stored plan.
type part struct {
	line []byte
	sum  [sha256.Size]byte
}

func newPart(line []byte) *part { return &part{line, sha256.Sum256(line)} }

func partOf(v any) *part {
	line, err := json.Marshal(v)
	if err != nil { // it holds only what was read from YAML
		panic(fmt.Sprintf("plan: encoding a plan: %v", err))
	}
	return newPart(line)
}

var noTables = partOf(struct{}{})

// Sealer encodes the plans of one project. It encodes and hashes their common
// Properties and Tables once. The zero value is ready to use.
type Sealer struct{ properties, tables *part }

// Seal sets the encoding and Hash of p. source is the recipe's YAML, and samples
// maps each sample file that its steps reference to the inferred type.
func (s *Sealer) Seal(p *Plan, source string, samples map[string]*value.Type) {
	if s.properties == nil {
		s.properties = partOf(value.JSON{Value: p.Properties})
	}
	tables := noTables
	if len(p.Tables) > 0 {
		if s.tables == nil {
			s.tables = partOf(p.Tables)
		}
		tables = s.tables
	}
	allSamples := map[string]*value.Type{}
	maps.Copy(allSamples, samples)
	maps.Copy(allSamples, p.triggerSamples)
	p.setParts(s.properties, tables, p.store(source, allSamples))
}

// SetTriggerSource records the trigger's YAML and sample types, which Outline encodes.
func (p *Plan) SetTriggerSource(source string, samples map[string]*value.Type) {
	p.triggerSource, p.triggerSamples = source, samples
}

func (p *Plan) store(source string, samples map[string]*value.Type) *part {
	stored := Stored{
		Signature: p.Signature, Project: p.Project, Environment: p.Environment, Zone: p.Zone.String(),
		Description: p.Description, Disabled: p.Disabled, Outline: p.outline, Lambda: p.Lambda,
		FailureInterval: p.FailureInterval, InheritsOnFailure: p.InheritsOnFailure,
		Callees: p.Callees, Connections: map[string]StoredConnection{}, Samples: samples, Source: source,
		Definitions: p.ListFragments(), Topics: p.Topics, CodeFiles: p.CodeFiles,
	}
	if p.OnFailure != nil {
		stored.OnFailure = p.OnFailure.Name
	}
	for name, c := range p.Connections {
		stored.Connections[name] = StoredConnection{c.Name, c.Kind.Name, value.JSON{Value: c.Settings}}
	}
	return partOf(stored)
}

// ListFragments returns the parts of connector files that p uses, sorted and without duplicates.
func (p *Plan) ListFragments() []action.Fragment {
	definitions := slices.Clone(p.triggerDefinitions)
	for _, connection := range p.Connections {
		definitions = append(definitions, connection.Kind.Definition)
	}
	visitedSpecs := map[*action.Spec]bool{}
	for _, step := range p.All {
		if operation, isAction := step.Do.(*Action); isAction && !visitedSpecs[operation.Spec] {
			visitedSpecs[operation.Spec] = true
			definitions = append(definitions, operation.Spec.Definition)
		}
	}
	return action.MergeDefinitions(definitions)
}

// AddTriggerDefinition records a definition that the trigger uses, which Outline encodes too.
func (p *Plan) AddTriggerDefinition(definition action.Definition) {
	p.triggerDefinitions = append(p.triggerDefinitions, definition)
}

func (p *Plan) setParts(properties, tables, own *part) {
	p.parts = [...]*part{properties, tables, own}
	sum := sha256.Sum256(bytes.Join([][]byte{[]byte(planFormat), properties.sum[:], tables.sum[:], own.sum[:]}, nil))
	p.Hash = hex.EncodeToString(sum[:16])
}

// Encode writes the plan so that Decode needs nothing else. The same plan
// always gives the same bytes, and they hold no secret's value.
func (p *Plan) Encode() []byte {
	data := []byte(planFormat)
	for _, part := range p.parts {
		data = append(append(data, part.line...), '\n')
	}
	return data
}

// Outline is the plan without its steps, report, connections and tables:
// enough to start, queue and end its jobs. Editing steps leaves its encoding
// alone, unless that changes the Signature's Concurrency or MaskedResult.
func (p *Plan) Outline() *Plan {
	o := *p
	o.outline, o.Lambda, o.CodeFiles = true, Lambda{}, map[string]string{}
	o.Steps, o.All, o.Report, o.Topics = nil, nil, nil, map[string]*Topic{}
	o.Callees, o.Connections, o.Tables = map[string]*Signature{}, map[string]*Connection{}, map[string]*action.Table{}
	if o.OnFailure != nil {
		o.Callees[o.OnFailure.Name] = o.OnFailure
	}
	o.setParts(p.parts[0], noTables, o.store("trigger: "+o.triggerSource, o.triggerSamples))
	return &o
}

// IsOutline says that the plan came from Outline, and so cannot be run.
func (p *Plan) IsOutline() bool { return p.outline }

// Parsed is the content of an encoded plan, before its source is compiled.
type Parsed struct {
	Stored     Stored
	Properties *value.Record
	Tables     map[string]*action.Table
	parts      [3]*part
}

// Parse reads the output of Plan.Encode.
func Parse(data []byte) (*Parsed, error) {
	rest, ok := bytes.CutPrefix(data, []byte(planFormat))
	if !ok {
		return nil, errors.New("this is not a plan, or is one from a newer version of tadka")
	}
	lines := bytes.Split(bytes.Clone(rest), []byte("\n"))
	if len(lines) != 4 {
		return nil, errors.New("the plan is damaged: it is not whole")
	}
	parsed := &Parsed{parts: [...]*part{newPart(lines[0]), newPart(lines[1]), newPart(lines[2])}}
	var properties value.JSON
	err := errors.Join(json.Unmarshal(lines[0], &properties), json.Unmarshal(lines[1], &parsed.Tables), json.Unmarshal(lines[2], &parsed.Stored))
	if err != nil {
		return nil, fmt.Errorf("the plan is damaged: %w", err)
	}
	parsed.Properties, _ = properties.Value.(*value.Record)
	return parsed, nil
}

// RestoreEncoding gives p, which was compiled from parsed, the original bytes and Hash.
func (p *Plan) RestoreEncoding(parsed *Parsed) {
	p.outline = parsed.Stored.Outline
	p.setParts(parsed.parts[0], parsed.parts[1], parsed.parts[2])
}
