package workato

var slackConnection = &connectionType{kind: "slack", buildSettings: func(c *connection, secret secretReference) *node {
	return mapping("token", secret("token"), "url", c.origin)
}}

var slackTarget = &customActionTarget{connection: slackConnection, origin: "https://slack.com"}

func init() {
	registerProvider("slack", provider{
		connection: slackConnection, customAction: slackTarget,
		actions: map[string]actionTranslator{"post_message_to_channel": (*translation).postMessage},
	})
}

func (t *translation) postMessage(s *step) []*node {
	s.takeInput("parse")
	message := t.translateLeaf(s.takeInput("text"))
	if _, isFixed := message.fixed(); !isFixed {
		t.addNote("values in a Slack message are escaped, so they cannot mention anyone")
	}
	kind, in := "slack.post", mapping("connection", t.getConnection().name, "channel", t.input("", "channel"), "text", t.node(joinText(message)))
	if thread := t.input("", "thread_ts"); thread != nil {
		kind, in = "slack.reply", put(in, "thread", thread)
	}
	return t.buildAction(kind, in, "ts", "ts", "thread_ts", "ts", "channel", "channel")
}
