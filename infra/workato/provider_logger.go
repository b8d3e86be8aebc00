package workato

import "strings"

func init() {
	registerProvider("logger", provider{actions: map[string]actionTranslator{"log_message": (*translation).log}})
}

func (t *translation) log(s *step) []*node {
	message := orEmpty(t.translateLeaf(s.takeInput("message")))
	s.schema, s.output = &field{fields: []*field{{name: "message", kind: message.kind}}}, t.mapOutput()
	var made []*node
	if s.read {
		made = t.storeOutput(message, "message", "")
		message = expr{code: "vars." + s.variables[""]}
	}
	if level := strings.ToUpper(t.takeConstant("log_level")); level != "" && level != "INFO" {
		message = joinText(level+": ", message)
	}
	return append(made, mapping("log", t.node(message)))
}
