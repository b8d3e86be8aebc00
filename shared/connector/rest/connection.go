package rest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// Connection is the `connection` of a connector file.
type Connection struct {
	// Settings are those that the file adds to HTTPSettings.
	Settings []Input
	// Defaults has a value for some of HTTPSettings.
	Defaults []Default
	// Test is nil to use the test of an http connection.
	Test *Program
}

// Default is the value of one of HTTPSettings, unless a connection overrides it.
type Default struct {
	Name string
	// Value reads NameSettings. Its text evaluates to a value.Template.
	Value Expr
	// SettingNames are the settings that Value reads.
	SettingNames []string
	// FieldNames are the keys of Value, if it is a mapping.
	FieldNames []string
}

// connection is an open Connection.
type connection struct {
	*web.Client
	// settings are the file's own, without its secrets.
	settings *value.Record
	test     func(context.Context) error
	writes   *writeLog
}

// Test implements action.Connection.
func (c *connection) Test(ctx context.Context) error { return c.test(ctx) }

// DefineConnection completes kind with the settings of declared and of an http connection.
func DefineConnection(kind action.ConnectionKind, declared Connection) *action.ConnectionKind {
	kind.ServesHTTP, kind.ResolveHTTP = true, declared.resolveSettings
	kind.Settings = slices.Concat(declared.describeOwnSettings(), declared.describeHTTPSettings())
	kind.Check = func(provided *value.Record) error {
		resolved, err := declared.resolveSettings(provided)
		if err != nil {
			return err
		}
		return declared.renameMismatch(http.CheckSettings(resolved), provided, resolved)
	}
	kind.Open = func(ctx context.Context, host action.Host, provided *value.Record) (action.Connection, error) {
		return declared.openConnection(ctx, host, provided, kind.Name)
	}
	return &kind
}

// renameMismatch attributes err to the file's own setting, if err is about an http setting that only copies it.
func (c Connection) renameMismatch(err error, provided, resolved *value.Record) error {
	mismatch, isMismatch := errors.AsType[*value.Mismatch](err)
	if !isMismatch || provided.Get(mismatch.Path) != nil {
		return err
	}
	for _, setting := range c.Settings {
		if slices.Contains(c.listReaders(setting.Name), mismatch.Path) && web.TextAt(provided, setting.Name) == web.TextAt(resolved, mismatch.Path) {
			return &value.Mismatch{Path: setting.Name, Problem: mismatch.Problem}
		}
	}
	return err
}

func (c Connection) openConnection(ctx context.Context, host action.Host, provided *value.Record, errorType string) (action.Connection, error) {
	resolved, resolveErr := c.resolveSettings(provided)
	publicSettings := slices.DeleteFunc(c.listEffectiveSettings(provided), Input.MayBeSecret)
	settings, bindErr := bindInputs(publicSettings, provided, host.Zone)
	if err := errors.Join(resolveErr, bindErr); err != nil {
		return nil, err
	}
	client, err := http.OpenClient(ctx, host, resolved, errorType)
	if err != nil {
		return nil, err
	}
	opened := &connection{Client: client, settings: settings, test: client.Test, writes: &writeLog{baseURL: web.TextAt(resolved, "base_url")}}
	if c.Test != nil {
		opened.test = func(ctx context.Context) error {
			call := &action.Call{Idempotent: true, Connection: opened, Secrets: host.Secrets, Zone: host.Zone}
			_, err := (&execution{program: c.Test, call: call}).runProgram(web.WithConnectionTest(ctx), newScope(call, value.NewRecord()))
			return err
		}
	}
	return opened, nil
}

// describeOwnSettings leaves it to resolveSettings to require a setting that an http setting can replace.
func (c Connection) describeOwnSettings() []action.Input {
	declarations := listDeclarations(c.Settings)
	for index := range declarations {
		setting := &declarations[index]
		if replacements := c.listReaders(setting.Name); setting.Required && len(replacements) > 0 {
			setting.Required = false
			setting.Help = strings.TrimSpace("Required, unless it is replaced through `" + strings.Join(replacements, "` or `") + "`. " + setting.Help)
		}
	}
	return declarations
}

// describeHTTPSettings returns the settings of an http connection, of which those with a default are optional.
func (c Connection) describeHTTPSettings() []action.Input {
	declarations := slices.Clone(http.ConnectionKind.Settings)
	for _, fallback := range c.Defaults {
		setting := &declarations[slices.IndexFunc(declarations, func(input action.Input) bool { return input.Name == fallback.Name })]
		setting.Required, setting.Fields = false, slices.Clone(setting.Fields)
		for index, field := range setting.Fields {
			setting.Fields[index].Required = field.Required && !slices.Contains(fallback.FieldNames, field.Name)
		}
	}
	return declarations
}

// listReaders returns the names of the defaults that read the setting settingName.
func (c Connection) listReaders(settingName string) (names []string) {
	for _, fallback := range c.Defaults {
		if slices.Contains(fallback.SettingNames, settingName) {
			names = append(names, fallback.Name)
		}
	}
	return names
}

// listEffectiveSettings returns Settings, of which one is optional if provided replaces every default that reads it.
func (c Connection) listEffectiveSettings(provided *value.Record) []Input {
	settings := slices.Clone(c.Settings)
	for index, setting := range settings {
		readers := c.listReaders(setting.Name)
		isReplaced := func(reader string) bool {
			isCredential := setting.Form == action.FormSecret || slices.Contains(authorizationSettings, reader)
			return provided.Get(reader) != nil || isCredential && hasAuthorization(provided)
		}
		if len(readers) > 0 && !slices.ContainsFunc(readers, func(reader string) bool { return !isReplaced(reader) }) {
			settings[index].Required = false
		}
	}
	return settings
}

// resolveSettings returns the http settings in provided, merged over the defaults.
func (c Connection) resolveSettings(provided *value.Record) (*value.Record, error) {
	own, err := bindInputs(c.listEffectiveSettings(provided), provided, time.UTC)
	if err != nil {
		return nil, err
	}
	names, resolved := scope{value.NewRecord().Set(NameSettings, own), time.UTC}, value.NewRecord()
	for _, setting := range HTTPSettings {
		merged := provided.Get(setting.Name)
		index := slices.IndexFunc(c.Defaults, func(fallback Default) bool { return fallback.Name == setting.Name })
		if index >= 0 && (merged == nil || isMergeable(merged)) {
			fallback, err := evaluateDefault(c.Defaults[index], names)
			if err != nil {
				return nil, err
			}
			if merged != nil || isDefaultApplied(setting.Name, fallback, provided, resolved) {
				merged = mergeSettings(fallback, merged)
			}
		}
		if merged != nil {
			resolved.Set(setting.Name, merged)
		}
	}
	return resolved, nil
}
