package workato

func init() {
	registerProvider("email", provider{
		connection: &connectionType{kind: "smtp", buildSettings: func(_ *connection, secret secretReference) *node {
			return mapping("host", "smtp.example.com", "username", secret("username"), "password", secret("password"), "from", "robot@example.com")
		}},
		actions: map[string]actionTranslator{"send_mail": translateSendMail},
	})
}

func translateSendMail(t *translation, _ *step) []*node {
	inputs := t.buildInputs()
	for _, name := range []string{"from", "to", "cc", "bcc", "reply_to", "subject"} {
		put(inputs, name, t.input("", name))
	}
	return t.buildAction("email.send", put(t.putMailBody(inputs, true), "attachments", t.takeAttachments()))
}
