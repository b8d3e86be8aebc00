package workato

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func init() {
	registerProvider("slack_bot", provider{
		connection: slackConnection, customAction: slackTarget, buildRecipes: buildSlackEndpoints,
		getTitle: func(s *step) string { return map[string]string{"block_kit_modals": "modal"}[s.operation] },
		actions: map[string]actionTranslator{
			"post_bot_message post_bot_reply_v2": translateSlackMessage, "block_kit_modals": translateSlackModal, "get_user_by_email": translateSlackUser,
			"delete_message": translateSlackDelete, "upload_file": translateSlackUpload,
		},
		triggers: map[string]triggerTranslator{"bot_command_v2": translateSlackCommand},
	})
}

func translateSlackCommand(t *translation, s *step) (string, *node) {
	s.takeInput("slash_command")
	settings, parameters := t.translateCommandTrigger(s)
	context := projection{name: "context", kind: kindObject, path: splitPath("context"), buildRecord: func(record string) string { return record }, fields: slices.Concat(
		projectNames("user user_id", "user", kindString), projectNames("user_handle", "user_handle", kindString), projectNames("team team_id", "team", kindString),
		projectNames("channel channel_id reply_to conversation_id", "channel", kindString), projectNames("thread_id thread_ts", "thread_ts", kindString),
		projectNames("original_message_ts original_message_timestamp", "ts", kindString), projectNames("trigger_id", "trigger_id", kindString),
		projectNames("response_url", "response_url", kindString), projectNames("original_message_json", "original_message_json", kindString),
		projectNames("message_text text", "text", kindString),
	)}
	t.startSteps = t.projectOutput(t.startSteps, parameters, context, project("ts", "context.ts", kindString), project("message_id", "context.ts", kindString),
		project("modals", "context", kindObject, project("view_id", "view_id", kindString)))
	userID, projected := t.variable(s, "step user", "user"), s.output
	if s.readFields["user profile"] {
		t.startSteps = append(t.startSteps, mapping("id", userID, "slack.get_user", t.buildInputs("user", "=trigger.context&.user")))
	}
	profileFields := expandNames(map[string]string{"context.user_email context.email": ".profile&.email", "context.user_name context.name": ".real_name"})
	s.output = func(path []string, readsWhole bool) valuePath {
		if profileField := profileFields[strings.Join(path, ".")]; profileField != "" {
			s.readFields["user profile"] = true
			return valuePath{replacement: &expr{code: userID + profileField, kind: kindString}}
		}
		return projected(path, readsWhole)
	}
	return "function", settings
}

// readCommandContext returns a field of the context of the command that started the job.
func (t *translation) readCommandContext(path ...string) expr {
	if t.root.provider != t.current.provider {
		t.markTodo("it needs the context of a bot command, and this recipe has another trigger")
	}
	path = append([]string{"context"}, path...)
	t.recordRead(t.root, valuePath{path: path, kind: kindString}, nil)
	return followPath("trigger", true, path)
}

func translateSlackMessage(t *translation, s *step) []*node {
	options := s.takeInput("advanced")
	t.reportUnknownKeys(options, "advanced", "thread_ts message_to_update")
	isWaiting := t.takeFlag(false, "wait_for_user_action", "wait_for_user_input")
	builder := &slackBlocks{translation: t, isWaiting: isWaiting}
	channel, thread := t.takeValue("channel"), t.translateLeaf(s.takeInput("thread_ts").or(options.get("thread_ts")))
	message := buildRecord("text", t.takeValue("text").as(kindString), "blocks", builder.translateBlocks(s.takeInput("blocks")).orAbsent(), "attachments", builder.takeAttachments().orAbsent(),
		"replaces", t.translateLeaf(options.get("message_to_update")).as(kindString))
	if s.operation == "post_bot_reply_v2" {
		channel = t.readCommandContext("channel")
		if thread.absent() {
			thread = t.readCommandContext("thread_ts")
		}
		if t.takeFlag(false, "send_only_to_user") {
			message = message.with("only_to", t.readCommandContext("user"))
		}
		deletes, replaces := t.takeFlag(false, "delete_original"), t.takeFlag(false, "replace_original")
		if deletes || replaces {
			message = message.with("response_url", t.readCommandContext("response_url"), "original", map[bool]string{true: "delete", false: "replace"}[deletes])
		}
	}
	inputs := t.buildInputs("channel", t.node(channel), "thread", t.node(thread.as(kindString)))
	inputs.Content = append(inputs.Content, t.node(message).Content...)
	if !isWaiting {
		return t.projectOutput(t.buildAction("slack.send", inputs), slices.Concat(projectNames("ts message_id thread_ts", "ts", kindString), projectNames("channel channel_id", "channel", kindString))...)
	}
	send, sendID := t.buildHelperAction("message", "slack.send", inputs)
	return t.projectOutput(t.waitForUser(send, "Answer the message in Slack", t.takeWaitTimeout()), project("user_selection", replyPath+".user_selection", kindObject),
		projectStored("ts", expr{code: sendID + ".ts", kind: kindString}), projectStored("channel", expr{code: sendID + ".channel", kind: kindString}))
}

// takeWaitTimeout returns how long a message waits for a user. The input is in minutes, and a job lasts at most 30 days.
func (t *translation) takeWaitTimeout() string {
	const maxMinutes = 29 * 24 * 60
	return strconv.Itoa(min(cmp.Or(textData(t.takeConstant("timeout")).number(), maxMinutes), maxMinutes)) + "m"
}

func translateSlackModal(t *translation, s *step) []*node {
	view := s.takeInput("view")
	submit := view.get("submit_view")
	t.reportUnknownKeys(view, "view", "modal_title blocks submit_view")
	t.reportUnknownKeys(submit, "submit_view", "submit_text close_text notify_on_close clear_on_close continue_flow bot_command params")
	builder := &slackBlocks{translation: t, isInModal: true}
	isWaiting, blocks := t.requireFlag(submit.get("continue_flow"), "continue_flow", false), builder.translateBlocks(view.get("blocks"))
	var target expr
	if isWaiting {
		target = buildRecord("callback_url", t.getCallbackURL())
	} else if !submit.get("bot_command").empty() {
		target = buildRecord("command", t.translateCommand(submit.get("bot_command")), "parameters", t.translateParameters(submit.get("params")))
	}
	submitText := submit.get("submit_text")
	if !target.absent() || builder.hasInputs { // Slack rejects a view that has inputs and no submit button
		submitText = submitText.or(textData("Submit"))
	}
	modal := buildRecord("type", "modal", "title", buildPlainText(t.translateLeaf(view.get("modal_title"))), "submit", buildPlainText(t.translateLeaf(submitText)),
		"close", buildPlainText(t.translateLeaf(submit.get("close_text"))), "notify_on_close", isWaiting, "clear_on_close", submit.get("clear_on_close").yes(), "blocks", blocks)
	if !target.absent() {
		modal = modal.with("private_metadata", target.then(".to_json", kindString))
	}
	triggerID, viewID, inputs := s.takeInput("trigger_id"), s.takeInput("view_id"), t.buildInputs()
	actionType := cmp.Or(t.takeConstant("modal_action_type"), "open")
	switch {
	case actionType == "update" && viewID.empty():
		put(inputs, "view_id", t.node(t.readCommandContext("view_id")))
	case actionType == "update":
		put(inputs, "view_id", t.node(t.translateLeaf(viewID)))
	case triggerID.empty():
		put(inputs, "trigger_id", t.node(t.readCommandContext("trigger_id")))
	default:
		put(inputs, "trigger_id", t.node(t.translateLeaf(triggerID)))
	}
	kind := "slack." + actionType + "_modal"
	put(inputs, "view", t.node(modal))
	if !isWaiting {
		return t.projectOutput(t.buildAction(kind, inputs), project("view", "", kindObject, project("id", "view_id", kindString), project("hash", "hash", kindString)), project("view_id", "view_id", kindString))
	}
	show, showID := t.buildHelperAction("view", kind, inputs)
	steps := t.waitForUser(show, "Submit the modal in Slack", "24h")
	t.addDifference("a modal that is not submitted or closed within 24 hours counts as cancelled")
	return t.projectOutput(steps, projectInputValues("parameters", splitPath(replyPath+".parameters"), s.schema.at("parameters")),
		project("trigger_id", replyPath+".context.trigger_id", kindString), project("context", replyPath+".context", kindObject),
		projectStored("view_cancelled", formatCode(kindBoolean, "%s.results.first.then { |reply| reply.result.nil? || reply.result.view_cancelled == true }", s.id)),
		projectStored("view", buildRecord("id", expr{code: showID + ".view_id"}), project("id", "", kindString)))
}

func translateSlackUser(t *translation, s *step) []*node {
	kind, inputs := "slack.find_user", t.buildInputs("email", t.input("", "email"))
	if id := s.takeInput("id"); !id.empty() && (s.get("input", "email").empty() || s.get("toggleCfg", "email").text() == "false") {
		kind, inputs = "slack.get_user", t.buildInputs("user", t.input("", "id"))
	}
	return t.buildAction(kind, inputs, "email", "profile.email", "", "")
}

func translateSlackDelete(t *translation, _ *step) []*node {
	return t.buildAction("slack.delete", t.buildInputs("channel", t.input("", "channel", "channel_id"), "ts", t.input(kindString, "ts", "message_ts", "timestamp")), "channel", "channel", "ts", "ts")
}

func translateSlackUpload(t *translation, s *step) []*node {
	s.takeInput("filetype", "file_type")
	return t.buildAction("slack.upload_file", t.buildInputs("channel", t.input("", "channels", "channel"), "name", t.input(kindString, "filename", "file_name", "title"),
		"content", t.node(t.takeContent("content", "file_content", "file")), "text", t.input("", "initial_comment"), "thread", t.input(kindString, "thread_ts")), "id", "id")
}

// slackEndpointSource is the recipe for a Slack app's slash commands, interactivity and events.
// A button's value and a view's private_metadata are JSON: a command with its parameters, or a callback's URL.
const slackEndpointSource = `
description: Receives the Slack app's commands, messages, button clicks and modals
disabled: true
concurrency: unlimited
trigger:
  webhook:
    auth:
      hmac:
        style: slack
        secret: %[1]s
    delivery_id: =trigger.body.event_id
    filter: =trigger.body.dig("event", "bot_id").nil?
    acknowledge:
      status: 200
      body: %[2]q
steps:
  - set:
      event: =trigger.body.payload&.from_json || trigger.body.event || trigger.body
  - set:
      text: =vars.event.text.to_s.sub(/\A\s*<@\w+>/, "").strip
      target: '=(vars.event.actions ? vars.event.actions.first.value : vars.event.view&.private_metadata).presence&.from_json || {}'
      inputs: |-
        =(vars.event.view&.state&.dig("values") || {}).transform_values { |block|
          block.to_a.first.last.then { |input|
            input["value"] || input.selected_option&.dig("value") || input.selected_options&.pluck("value")&.join(",") ||
            input.slice(:selected_user, :selected_channel, :selected_conversation, :selected_date, :selected_time,
              :selected_users, :selected_channels, :selected_conversations).values.flatten.compact.join(",").presence
          }
        }
  - set:
      command: %[3]q
      callback_url: =vars.target.callback_url
      request:
        parameters: |-
          =(vars.target.parameters || vars.text%[4]s).merge(vars.inputs)
        view_cancelled: =vars.event.type == "view_closed"
        user_selection:
          selected_button: =vars.target.button
          user: =vars.event.user
        context: |-
          ={
            user: vars.event.user_id || vars.event.user.then { |user| user.is_a?("Hash") ? user.id : user },
            user_handle: vars.event.user_name || vars.event.user.then { |user| user.is_a?("Hash") ? user.name : nil },
            team: trigger.body.team_id || vars.event.team&.id,
            text: vars.text,
            trigger_id: vars.event.trigger_id,
            response_url: vars.event.response_url,
            view_id: vars.event.view&.id,
            ts: vars.event.message&.ts || vars.event.message_ts || vars.event.ts,
            thread_ts: vars.event.message&.thread_ts || vars.event.thread_ts,
            original_message_json: (vars.event.message || vars.event.original_message)&.to_json
          }.then { |context|
            context.merge(channel: vars.event.channel_id || vars.event.channel.then { |channel| channel.is_a?("Hash") ? channel.id : channel } || context.user)
          }
`

func buildSlackEndpoints(w *workspace) map[string]*node {
	return w.buildBotEndpoints("slack_bot", func(c *connection, endpoint *botEndpoint) string {
		commands, firstReplies := recordOf(), recordOf()
		for _, name := range slices.Sorted(maps.Keys(endpoint.commands)) {
			if slash := endpoint.commands[name].root.get("input", "slash_command"); slash.get("enable").yes() {
				key := "/" + strings.TrimPrefix(strings.TrimSpace(slash.get("name").text()), "/")
				commands, firstReplies = commands.with(key, name), firstReplies.with(key, describePills(slash.get("first_reply").text()))
			}
		}
		command := "=vars.target.command || " + commands.source() + "[vars.event.command] || " + endpoint.formatCommandSearch()
		secretName := c.getSecretName("signing secret")
		w.secretNames[secretName] = true
		return fmt.Sprintf(slackEndpointSource, secretName, "="+firstReplies.source()+`[trigger.body.command].to_s`, command, parseParametersCode)
	})
}
