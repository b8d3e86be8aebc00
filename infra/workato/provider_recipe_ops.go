package workato

func init() {
	const reason = "it manages Workato itself; use `tadka jobs restart`, `tadka doctor` and on_failure for the same purposes"
	registerProvider("workato_app", provider{
		actions: map[string]actionTranslator{
			"rerun_jobs search_connections": func(t *translation, _ *step) []*node { return t.markTodo(reason) },
		},
		triggers: map[string]triggerTranslator{
			"shared_account_disconnected": func(t *translation, _ *step) (string, *node) {
				t.markTodo(reason)
				return "todo", nil
			},
		},
	})
}
