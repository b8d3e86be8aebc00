package workato

func init() {
	registerProvider("sendgrid", provider{
		connection: &connectionType{kind: "sendgrid", buildSettings: func(_ *connection, secret secretReference) *node { return mapping("api_key", secret("api key")) }},
		actions:    map[string]actionTranslator{"send_email": translateSendGridSend},
	})
}

// translateSendGridSend accepts each likely name of an input, since no export with this action has been seen.
func translateSendGridSend(t *translation, s *step) []*node {
	t.addNote("the names of this action's inputs are inferred; compare the step with Workato's")
	sender, senderName := s.takeInput("from", "from_email", "sender"), s.takeInput("from_name", "fromname")
	inputs := t.buildInputs("from", t.node(t.translateLeaf(sender.get("email").or(sender))), "from_name", t.node(t.translateLeaf(senderName.or(sender.get("name")))),
		"to", t.takeAddresses("to", "to_email"), "cc", t.takeAddresses("cc"), "bcc", t.takeAddresses("bcc"), "reply_to", t.input("", "reply_to", "replyto"),
		"subject", t.input(kindString, "subject"), "template_id", t.input("", "template_id"), "template_data", t.input("", "dynamic_template_data"))
	if html := t.takeValue("html", "html_body"); !html.absent() {
		put(inputs, "html", t.node(t.translateHTML(html)))
	}
	put(inputs, "text", t.input("", "text", "text_body"))
	if child(inputs, "text") == nil && child(inputs, "html") == nil && child(inputs, "template_id") == nil {
		t.putMailBody(inputs, false)
	}
	return t.buildAction("sendgrid.send", put(inputs, "attachments", t.takeAttachments()), "message_id", "message_id")
}
