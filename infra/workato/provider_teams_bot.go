package workato

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// graphConnection serves Microsoft Graph, which takes another token than the bot's own API.
var graphConnection = &connectionType{kind: "http", buildSettings: func(c *connection, secret secretReference) *node {
	return mapping("base_url", cmp.Or(c.origin, graphOrigin), "oauth2", mapping("token_url", "https://login.microsoftonline.com/"+placeholderGUID+"/oauth2/v2.0/token",
		"client_id", placeholderGUID, "client_secret", secret("client secret"), "scopes", []string{graphOrigin + "/.default"}))
}}

const graphOrigin = "https://graph.microsoft.com"

func init() {
	registerProvider("teams_bot", provider{
		connection: newEntraConnection("teams"), customAction: &customActionTarget{connection: graphConnection, origin: graphOrigin}, buildRecipes: buildTeamsEndpoints,
		actions: map[string]actionTranslator{
			"post_blocks_message post_blocks_reply_message post_simple_message post_simple_reply": translateTeamsMessage,
			"delete_message": translateTeamsDelete, "get_user_by_principal_name": translateTeamsUser,
		},
		triggers: map[string]triggerTranslator{"bot_command": translateTeamsCommand},
	})
}

func translateTeamsCommand(t *translation, s *step) (string, *node) {
	settings, parameters := t.translateCommandTrigger(s)
	// The context is the activity that Teams sent.
	context := project("context", "context", kindObject)
	context.buildRecord = func(record string) string { return record }
	context.findField = func(name string) (projection, bool) {
		return project(name, name, ""), slices.Contains(strings.Fields("id type text timestamp serviceUrl channelId from conversation recipient replyToId channelData locale value"), name)
	}
	t.startSteps = t.projectOutput(t.startSteps, parameters, context)
	return "function", settings
}

func translateTeamsMessage(t *translation, s *step) []*node {
	recipient := t.takeValue("channel", "recipient")
	if strings.Contains(s.operation, "reply") {
		recipient = t.readCommandContext("conversation", "id")
	}
	builder := &cardBlocks{translation: t}
	body := builder.translateBlocks(s.takeInput("blocks"))
	if strings.Contains(s.operation, "simple") {
		body = listOf(buildRecord("type", "TextBlock", "text", orEmpty(t.takeValue("text", "message")).as(kindString), "wrap", true))
	}
	card := buildRecord("type", "AdaptiveCard", "version", "1.5", "body", body)
	if strings.Contains(strings.ToLower(t.takeConstant("adaptive_card_width")), "full") {
		card = card.with("msteams", buildRecord("width", "Full"))
	}
	inputs := t.buildInputs("to", t.node(recipient), "replaces", t.input(kindString, "message_id"), "card", t.node(card))
	timeout := t.takeWaitTimeout()
	if !builder.isWaiting {
		return t.projectOutput(t.buildAction("teams.send", inputs), project("id", "id", kindString), project("conversation_id", "conversation", kindString))
	}
	send, sendID := t.buildHelperAction("message", "teams.send", inputs)
	return t.projectOutput(t.waitForUser(send, "Answer the card in Teams", timeout), project("user_selection", replyPath+".user_selection", kindObject),
		projectInputValues("parameters", splitPath(replyPath+".parameters"), s.schema.at("parameters")),
		projectStored("id", expr{code: sendID + ".id", kind: kindString}), projectStored("conversation_id", expr{code: sendID + ".conversation", kind: kindString}))
}

func translateTeamsDelete(t *translation, _ *step) []*node {
	return t.buildAction("teams.delete", t.buildInputs("conversation", t.input("", "conversation_id"), "id", t.input(kindString, "message_id")))
}

func translateTeamsUser(t *translation, _ *step) []*node {
	t.addDifference("a Teams user's id is the Entra object id")
	url := joinText("/v1.0/users/", orEmpty(t.takeValue("principal_name", "id")))
	steps := t.buildAction("http.request", mapping("connection", t.connect(graphConnection, "").name, "url", t.node(url)))
	outputs := slices.Concat(projectNames("id objectId aadObjectId", "body.id", kindString), projectNames("name displayName", "body.displayName", kindString), projectNames("email mail", "body.mail", kindString))
	for name := range strings.FieldsSeq("givenName surname userPrincipalName jobTitle mobilePhone officeLocation") {
		outputs = append(outputs, project(name, "body."+name, kindString))
	}
	return t.projectOutput(steps, outputs...)
}

// teamsEndpointSource is the recipe for a Teams bot's messaging endpoint.
// The data of a card's submit has the key workbot, with a command or a callback's URL, beside the parameters and the inputs.
const teamsEndpointSource = `
description: Receives the Teams bot's commands and submitted cards
disabled: true
concurrency: unlimited
trigger:
  webhook:
    auth:
      jwt:
        jwks_url: https://login.botframework.com/v1/.well-known/keys
        issuer: https://api.botframework.com
        audience: =props.%[1]s
    filter: =trigger.body.type == "message"
    acknowledge:
      status: 200
steps:
  - set:
      text: =trigger.body.text.to_s.gsub(/<at>.*?<\/at>/, "").strip
      target: =trigger.body.dig("value", "workbot") || {}
  - set:
      command: %[2]q
      callback_url: =vars.target.callback_url
      request:
        parameters: |-
          =trigger.body.value&.except("workbot") || vars.text%[3]s
        user_selection:
          selected_button: =vars.target.button
          selected_block_id: =vars.target.block_id
          user:
            id: =trigger.body.from&.id
            username: =trigger.body.from&.name
        context: =trigger.body
`

func buildTeamsEndpoints(w *workspace) map[string]*node {
	return w.buildBotEndpoints("teams_bot", func(c *connection, endpoint *botEndpoint) string {
		applicationID := w.addProperty(c.name+" application id", data{})
		applicationID.placeholder = placeholderGUID
		return fmt.Sprintf(teamsEndpointSource, applicationID.name, "=vars.target.command || "+endpoint.formatCommandSearch(), parseParametersCode)
	})
}
