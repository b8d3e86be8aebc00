package workato

var gmailConnection = newGoogleConnection("gmail")

func init() {
	registerProvider("gmail", provider{
		connection:   gmailConnection,
		customAction: &customActionTarget{connection: gmailConnection, origin: "https://gmail.googleapis.com", pathPrefix: "/gmail/v1/users"},
		actions:      map[string]actionTranslator{"send_mail": translateGmailSend},
	})
}

func translateGmailSend(t *translation, _ *step) []*node {
	inputs := t.buildInputs("from", t.node(t.takeValue("from").skipIfBlank()), "to", t.takeAddresses("to"), "cc", t.takeAddresses("cc"), "bcc", t.takeAddresses("bcc"),
		"subject", t.node(orEmpty(t.takeValue("subject")).as(kindString)))
	return t.buildAction("gmail.send", put(t.putMailBody(inputs, false), "attachments", t.takeAttachments()), "id", "id", "thread_id", "thread", "threadId", "thread")
}
