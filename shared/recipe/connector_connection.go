package recipe

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/rest"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// compileConnection adds the kind of connection that has the file's name. The section is optional.
func (c *connectorCompiler) compileConnection() {
	n := c.doc.Root.Get("connection")
	httpSettingNames := inputNames(rest.HTTPSettings)
	n.Only("a connector's connection", slices.Concat([]string{"settings", "test", "example"}, httpSettingNames)...)
	c.kindName, c.referencedTypes = c.name, nil
	var declared rest.Connection
	declared.Settings, c.settingsType = c.compileInputs(n.Get("settings"), append(httpSettingNames, "outage_timeout"), true)
	c.enterScope(nil)
	for _, setting := range rest.HTTPSettings {
		if fallback := n.Get(setting.Name); !fallback.IsNull() {
			declared.Defaults = append(declared.Defaults, c.compileDefault(fallback, setting, declared.Settings))
		}
	}
	c.leaveScope(n)

	c.settingsType = &value.Type{Kind: value.KindRecord, Open: c.settingsType.Open}
	for _, setting := range declared.Settings {
		if !setting.MayBeSecret() {
			c.settingsType.Fields = append(c.settingsType.Fields, optional(setting.Name, setting.Type))
		}
	}
	c.compileErrorRules()
	if test := n.Get("test"); test != nil {
		c.enterScope(value.RecordOf())
		request, _ := c.compileRequest(test, nil)
		declared.Test = &rest.Program{Steps: []rest.Step{{Request: request}}, ErrorRules: c.errorRules}
		c.leaveScope(test)
	}

	// A stored plan may have only the file's webhook, which must not replace a connector that the plan uses.
	if n == nil && c.doc.Stored {
		return
	}
	own := action.Fragment{Connector: c.name, Section: "connection", Source: "{}"}
	if !n.IsNull() {
		own = c.newFragment("connection", "", omitDocumentation(n, "settings"))
	}
	hash := sha256.Sum256([]byte(own.Source))
	fragments := slices.Concat(c.listSectionFragments("errors", "paging"), c.listTypeFragments(c.referencedTypes), []action.Fragment{own})
	c.project.removeConnector(c.name)
	c.project.catalog.Connections[c.name] = rest.DefineConnection(action.ConnectionKind{
		Name: c.name, Help: strings.TrimSpace(getOptionalText(c.doc.Root.Get("description"))), Example: strings.TrimSpace(n.Get("example").AsText()) + "\n",
		Definition: func() []action.Fragment { return fragments }, DefinitionHash: fmt.Sprintf("%x", hash),
	}, declared)
}

// compileDefault reads the file's value for an http setting. It marks a secret in ownSettings that the value rotates.
func (c *connectorCompiler) compileDefault(n *source.Node, setting action.Input, ownSettings []rest.Input) rest.Default {
	fallback := rest.Default{Name: setting.Name}
	for _, pair := range n.Pairs {
		fallback.FieldNames = append(fallback.FieldNames, pair.Key.Text)
	}
	fallback.Value = c.compileDefaultValue(n, setting, func(reader *source.Node, target action.Input, settingName string) {
		fallback.SettingNames = append(fallback.SettingNames, settingName)
		index := slices.IndexFunc(ownSettings, func(own rest.Input) bool { return own.Name == settingName })
		if index < 0 || !ownSettings[index].MayBeSecret() {
			return
		}
		ownSettings[index].Rotates = ownSettings[index].Rotates || target.Rotates
		if !target.Literal {
			reader.Errorf("%s cannot be a secret, and %s is one", reader.GetLabel(), settingName)
		}
	})
	return fallback
}

// compileDefaultValue compiles n with its text as templates, and calls onRead for each setting that a scalar reads.
func (c *connectorCompiler) compileDefaultValue(n *source.Node, target action.Input, onRead func(reader *source.Node, target action.Input, settingName string)) plan.Expr {
	if action.SecretOf(n.Value(nil)) != "" || target.Form == action.FormSecret && !strings.HasPrefix(n.Text, "=") {
		n.Errorf("a connector file holds no secret and names none; declare a setting of the type secret, and write =settings.NAME here")
		return plan.NewConstant(nil)
	}
	switch n.Kind {
	case source.List:
		items := make([]plan.Expr, len(n.Items))
		for index, item := range n.Items {
			items[index] = c.compileDefaultValue(item, action.Input{Type: target.Type.GetItem()}, onRead)
		}
		return plan.NewList(items)
	case source.Mapping:
		if target.Fields != nil {
			n.Only(target.Name, inputNames(target.Fields)...)
		} else if target.Type != value.AnyRecord {
			n.Errorf("%s cannot be a mapping", n.GetLabel())
		}
		entries := make([]plan.Entry, len(n.Pairs))
		for index, pair := range n.Pairs {
			inner := action.Input{Type: value.StringType, Literal: target.Literal}
			if fieldIndex := slices.Index(inputNames(target.Fields), pair.Key.Text); fieldIndex >= 0 {
				inner = target.Fields[fieldIndex]
			}
			entries[index] = plan.Entry{Name: pair.Key.Text, Value: c.compileDefaultValue(pair.Value, inner, onRead)}
		}
		return plan.NewRecord(entries, false)
	}
	if !isFormula(n.Text) {
		if target.Name == "base_url" && !strings.HasPrefix(n.Text, "https://") && !strings.HasPrefix(n.Text, "http://") {
			n.Errorf("base_url must start with https:// or http:// and a host")
		}
		return c.input(n, target, want{typ: target.Type})
	}
	expression := c.expr(n, want{template: true})
	for _, f := range plan.ListFormulas(expression) {
		for _, read := range f.Reads() {
			if read.Name == rest.NameSettings {
				onRead(n, target, read.Field)
			}
		}
	}
	return expression
}
