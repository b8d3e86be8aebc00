package workato

import (
	"cmp"
	"strings"
)

// actionTranslator returns the steps that an action becomes. If it calls markTodo, they are discarded.
type actionTranslator func(t *translation, s *step) []*node

// triggerTranslator returns the trigger's kind and settings. It adds any steps that must start the recipe to t.startSteps.
type triggerTranslator func(t *translation, s *step) (kind string, settings *node)

// provider describes one Workato connector. Each provider_*.go file registers its own.
type provider struct {
	// actions and triggers are keyed by operation name. One key may list several names, separated by spaces.
	actions  map[string]actionTranslator
	triggers map[string]triggerTranslator
	// connection is the type of connection that its translated steps use.
	connection *connectionType
	// customAction is nil if a custom action needs only a plain http connection.
	customAction *customActionTarget
	// getTitle, if set, returns the words for the id of a step, or empty text for the default.
	getTitle func(s *step) string
	// buildRecipes returns the recipes that the provider adds to the project, by name.
	buildRecipes func(w *workspace) map[string]*node
}

var providers = map[string]*provider{}

// registerProvider adds p under each of the space-separated providerNames.
func registerProvider(providerNames string, p provider) {
	p.actions, p.triggers = expandNames(p.actions), expandNames(p.triggers)
	for name := range strings.FieldsSeq(providerNames) {
		providers[name] = &p
	}
}

func expandNames[T any](byNames map[string]T) map[string]T {
	byName := map[string]T{}
	for names, entry := range byNames {
		for name := range strings.FieldsSeq(names) {
			byName[name] = entry
		}
	}
	return byName
}

// connectorName omits the numbers that Workato appends to a custom connector's name.
func connectorName(provider string) string {
	if name, _, isCustom := strings.Cut(provider, "_connector_"); isCustom {
		return strings.TrimRight(name, "_")
	}
	return cmp.Or(provider, "unconfigured")
}
