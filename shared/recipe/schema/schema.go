// Package schema writes the JSON Schemas by which editors complete and validate
// recipe.yaml and project.yaml. They cover a file's shape; formulas are for `tadka check`.
package schema

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/cron"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
)

var (
	condition = either(formula, boolean)
	steps     = ref("steps")
	retention = described("How long a finished job is kept.", duration)
)

func document(title string, root, more object) []byte {
	data, err := json.MarshalIndent(with(root, object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": title, "definitions": with(definitions(), more),
	}), "", "  ")
	if err != nil { // it holds only maps, lists and scalars
		panic(fmt.Sprintf("schema: %v", err))
	}
	return append(data, '\n')
}

// Project is the schema of project.yaml.
func Project(catalog *action.Catalog) []byte {
	kinds := object{}
	for name, kind := range catalog.Connections {
		kinds[name] = described(kind.Help, inputsOf(kind.Settings, true, nil))
	}
	overridable := object{
		"properties":  described("Values that formulas read as props.NAME.", orNull(mapOf(anything))),
		"connections": described("The systems that steps reach, by name.", orNull(mapOf(ref("connection")))),
		"run_as":      described("Sets of connections that a trigger may use instead.", orNull(mapOf(orNull(mapOf(either(text, ref("connection"))))))),
		"retention":   retention,
		"lambda":      lambda,
		"aws":         awsSettings,
		"console":     consoleSettings,
		"on_failure":  buildOnFailure(text),
	}
	table := mapping(object{
		"description": text,
		"key":         described("The columns that identify a row.", oneOrMany(text)),
		"columns":     typeRef,
		"seed": described("A CSV file that first fills the table.", either(text, mapping(object{
			"file": text, "separator": text, "decimal": object{"enum": []string{"point", "comma"}}, "date_format": text,
			"totals": object{"enum": []string{"skip", "keep"}}, "repeated_header": object{"enum": []string{"skip", "keep"}}, "nulls": oneOrMany(text),
			"header_row": object{"type": "integer", "minimum": 1}, "skip_rows": object{"type": "integer", "minimum": 0}, "ragged": object{"type": "boolean"},
			"footer_rows": object{"type": "integer", "minimum": 0}, "quote": object{"enum": []string{"double", "backslash", "none"}},
		}, "file"))),
		"renamed_from": described("The table's previous name, whose rows it keeps.", text),
		"mask":         described("Whether its rows are hidden from people. Unless set, they are if a recipe writes masked data to it.", boolean),
	}, "columns")
	return document("Tadka project", mapping(with(overridable, object{
		"name":         text,
		"description":  text,
		"timezone":     described("The IANA zone of now, today and schedules.", text),
		"environments": orNull(mapOf(mapping(overridable))),
		"tables":       orNull(mapOf(table)),
		"topics":       described("The topics that recipes publish and subscribe to.", orNull(mapOf(orNull(mapping(object{"description": text, "schema": orNull(typeRef)}))))),
	}), "name"), object{
		"connection": with(mapping(kinds), object{"type": "object", "minProperties": 1, "maxProperties": 1}),
	})
}

// buildOnFailure returns the schema of `on_failure`, where handler is that of a recipe's name.
func buildOnFailure(handler object) object {
	grouped := mapping(object{"call": handler, "interval": described("Reports repeated failures once in each interval, with a count.", duration)}, "call")
	return described("A function recipe that is started for each failure.", orNull(either(handler, grouped)))
}

// builder knows what a recipe may name.
type builder struct {
	project *recipe.Project
	catalog *action.Catalog
}

// Recipe is the schema of recipe.yaml. With a project, which may be nil, it
// also knows the connections, the recipes that can be called and their parameters.
func Recipe(project *recipe.Project, catalog *action.Catalog) []byte {
	if project == nil {
		project = &recipe.Project{}
	}
	b := builder{project, catalog}
	limit := either(between(1, plan.MaxConcurrency), object{"const": "unlimited"})
	keyedLimit := mapping(object{"limit": limit, "key": described("Limits and orders the jobs that have the same value.", computed)}, "limit")
	return document("Tadka recipe", mapping(object{
		"description":  orNull(text),
		"trigger":      described("What starts a job.", b.trigger()),
		"steps":        steps,
		"concurrency":  described("The most jobs that run at once.", either(limit, keyedLimit)),
		"timeout":      described("A job's greatest age.", duration),
		"retention":    retention,
		"disabled":     described("Keeps the trigger from firing.", boolean),
		"report":       described("Searchable columns of the job list.", orNull(mapOf(anything))),
		"on_failure":   buildOnFailure(named(b.recipes("function"))),
		"renamed_from": described("The recipe's former name, whose cursor, flags, delivery ids and jobs it takes over.", text),
		"lambda":       lambda,
	}, "trigger", "steps"), object{
		"steps": orNull(listOf(either(ref("step"), object{"enum": []string{"break", "next", "stop", "return"}}))),
		"step":  b.step(),
	})
}

func (b builder) recipes(triggers ...string) []string {
	return slices.DeleteFunc(b.project.Names(), func(name string) bool {
		kind := b.project.Plans[name].Trigger.Kind
		return kind != "todo" && !slices.Contains(triggers, kind)
	})
}

func (b builder) connection(fits func(*action.ConnectionKind) bool) object {
	return named(slices.DeleteFunc(keysOf(b.project.Connections), func(name string) bool { return !fits(b.project.Connections[name].Kind) }))
}

func (b builder) connectionOf(kinds []string) object {
	return b.connection(func(kind *action.ConnectionKind) bool { return slices.Contains(kinds, kind.Name) })
}

func (b builder) trigger() object {
	options := object{
		"filter": described("Only events for which this is true start a job.", condition),
		"mask":   described("Hides the event from people.", boolean),
	}
	runAs := named(keysOf(b.project.RunAs))
	when := action.InputsOf[cron.Settings]()
	keyCount := object{"minItems": 1, "maxItems": recipe.MaxClientKeys}
	clientKeys := either(secret, with(listOf(secret), keyCount), mapping(object{"secret": with(listOf(secretName), keyCount)}, "secret"))
	endpoint := with(options, object{
		"auth": either(object{"const": "none"},
			mapping(object{"token": mapping(object{"secret": secretName, "header": text}, "secret")}, "token"),
			mapping(object{"clients": described("Each client's key, or two keys during a rotation. trigger.client names the caller.", with(mapOf(clientKeys), object{"minProperties": 1}))}, "clients"),
			mapping(object{"jwt": described("Verifies a bearer token. trigger.claims holds its claims.", mapping(object{
				"jwks_url": text, "issuer": text, "audience": oneOrMany(text), "algorithms": oneOrMany(either(named(recipe.JWTAlgorithms), computed)),
			}, "jwks_url", "issuer", "audience"))}, "jwt"),
			mapping(object{"hmac": mapping(object{
				"secret": either(secretName, secret), "style": choice(append(recipe.ListHMACStyles(), keysOf(b.catalog.Signatures)...)...), "header": text,
				"secret_encoding": choice("text", "base64"), "separator": text, "url": text,
				"algorithm": choice("sha256", "sha1", "sha512"), "encoding": choice("hex", "base64"), "prefix": orNull(text),
				"payload": text, "timestamp_header": text, "timestamp_prefix": text, "tolerance": duration,
			}, "secret")}, "hmac")),
		"path":         text,
		"method":       oneOrMany(choice("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")),
		"schema":       described("The type of the body.", typeRef),
		"query_schema": described("The types of the query's parameters.", orNull(typeRef)),
		"path_schema":  described("The types of the path's parameters.", orNull(typeRef)),
		"cors": described("The origins whose pages may call the endpoint.", either(oneOrMany(text), mapping(object{
			"origins": oneOrMany(text), "headers": oneOrMany(text), "expose_headers": oneOrMany(text), "credentials": boolean, "max_age": duration,
		}, "origins"))),
		"delivery_id": described("Requests that give the same one make one job.", computed),
	})
	kinds := object{
		"function": described("Called by other recipes.", mapping(with(options, object{"parameters": orNull(typeRef), "result": orNull(typeRef)}))),
		"schedule": described("Runs at set times.", inputsOf(when, true, with(options, object{"missed": choice("latest", "all", "none"), "run_as": runAs}))),
		"webhook":  described("Stores a request and answers 202.", mapping(with(endpoint, object{"acknowledge": described("The response to the sender.", inputsOf(recipe.ReplyInputs, false, nil))}), "auth")),
		"api":      described("Answers a request with the job's result.", mapping(with(endpoint, object{"timeout": duration, "result": orNull(typeRef)}), "auth")),
		"event":    described("An EventBridge pattern.", mapOf(anything)),
		"topic":    described("Runs for each message that is published to this topic.", named(keysOf(b.project.Topics))),
		"todo":     described("Why the trigger is left to do.", text),
	}
	for name, poll := range b.catalog.Polls {
		others, required := with(options, object{"since": described("beginning, now or a time.", text), "run_as": runAs}), []string{"since"}
		if poll.Many != "" {
			others["batch"] = described("The most items in a job.", between(1, plan.DefaultLoopLimit))
		}
		if len(poll.Connections) > 0 {
			others["connection"], required = b.connectionOf(b.catalog.ExpandKinds(poll.Connections)), append(required, "connection")
		}
		kinds[name] = described(poll.Help, inputsOf(slices.Concat(when, poll.Inputs), true, others, required...))
	}
	trigger := mapping(with(with(kinds, options), object{"output": typeRef}))
	return either(with(trigger, object{"type": "object", "oneOf": oneKeyOf(keysOf(kinds))}), object{"const": "function"})
}
