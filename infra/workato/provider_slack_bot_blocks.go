package workato

import (
	"cmp"
	"strings"
)

// slackBlocks translates Workbot's blocks and attachments into Block Kit.
type slackBlocks struct {
	*translation
	// isWaiting says that the message waits for a click on a button that has no command.
	isWaiting, isInModal bool
	hasInputs            bool
}

// slackBlockKeys are the keys of every type of block. The editor leaves those of other types in place.
const slackBlockKeys = `block_type block_id section_text actions elements label_text hint_text placeholder_text optional initial_value multiline menu_type options
	init_option button_title style button_type bot_command params url button_url type fields section_fields image_url alt_text image_title header_text text initial_date initial_time`

func buildPlainText(content expr) expr {
	if content.absent() {
		return content
	}
	return buildRecord("type", "plain_text", "text", content.as(kindString))
}

// buildOptionalText is buildPlainText for a text that Slack rejects if it is blank.
func buildOptionalText(content expr) expr {
	if _, isFixed := content.fixed(); isFixed || content.absent() {
		return buildPlainText(content)
	}
	return formatCode(kindObject, `%s.to_s.presence&.then { |text| {type: "plain_text", text: text} } || skip`, content.replaceMarks())
}

func (b *slackBlocks) buildMarkup(content expr) expr {
	markup := buildRecord("type", "mrkdwn", "text", orEmpty(content).as(kindString))
	if _, isFixed := content.fixed(); b.isInModal && !isFixed { // a view escapes the values of a mapping that is spelled out
		return formatCode(kindObject, "%s", markup)
	}
	return markup
}

func (b *slackBlocks) translateBlocks(blocks data) expr {
	if !blocks.empty() && blocks.text() != "" {
		b.markTodo("its blocks are a formula")
	}
	return b.translateItems(blocks, b.translateBlock)
}

func (b *slackBlocks) translateBlock(block data) expr {
	b.reportUnknownKeys(block, "blocks", slackBlockKeys)
	get := func(key string) expr { return b.translateLeaf(block.get(key)) }
	blockType, blockID := b.requireConstant(block.get("block_type"), "block_type"), get("block_id").as(kindString)
	switch blockType {
	case "":
		return expr{}
	case "divider":
		return buildRecord("type", "divider")
	case "header":
		return buildRecord("type", "header", "block_id", blockID, "text", buildPlainText(b.translateLeaf(block.get("header_text").or(block.get("text")).or(block.get("section_text")))))
	case "image":
		return buildRecord("type", "image", "block_id", blockID, "image_url", get("image_url"), "alt_text", orEmpty(get("alt_text")), "title", buildOptionalText(get("image_title")))
	case "section_with_text":
		return buildRecord("type", "section", "block_id", blockID, "text", b.buildMarkup(get("section_text")))
	case "section_with_image":
		return buildRecord("type", "section", "block_id", blockID, "text", b.buildMarkup(get("section_text")),
			"accessory", buildRecord("type", "image", "image_url", get("image_url"), "alt_text", orEmpty(get("alt_text"))))
	case "section_with_button", "section_with_button_with_long_action":
		return buildRecord("type", "section", "block_id", blockID, "text", b.buildMarkup(get("section_text")), "accessory", b.translateButton(block))
	case "section_with_fields":
		fields := b.mapFields(block.get("fields").or(block.get("section_fields")), func(getField fieldGetter) expr {
			return b.buildMarkup(getField("text", "field_text", "value").readText())
		})
		section := buildRecord("type", "section", "block_id", blockID, "fields", fields)
		if content := get("section_text"); !content.absent() {
			section = section.with("text", b.buildMarkup(content))
		}
		return section
	case "actions":
		return buildRecord("type", "actions", "block_id", blockID, "elements", b.translateItems(block.get("actions"), func(action data) expr {
			if actionType := action.get("type").text(); actionType != "" && actionType != "button" {
				b.markTodo("an action of the type %s is not translated", actionType)
			}
			return b.translateButton(action)
		}))
	case "context":
		return buildRecord("type", "context", "block_id", blockID, "elements", b.translateItems(block.get("elements"), func(element data) expr {
			if element.get("type").text() == "image" {
				return buildRecord("type", "image", "image_url", b.translateLeaf(element.get("image_url")), "alt_text", orEmpty(b.translateLeaf(element.get("alt_text"))))
			}
			return b.buildMarkup(b.translateLeaf(element.get("text")))
		}))
	}
	element := b.translateInputElement(blockType, block)
	b.hasInputs = true
	return buildRecord("type", "input", "block_id", blockID, "label", buildPlainText(orEmpty(get("label_text"))), "hint", buildOptionalText(get("hint_text")),
		"optional", get("optional").as(kindBoolean).skipIfBlank(), "element", element)
}

func (b *slackBlocks) translateInputElement(blockType string, block data) expr {
	get := func(key string) expr { return b.translateLeaf(block.get(key)) }
	placeholder := buildOptionalText(get("placeholder_text"))
	switch blockType {
	case "plain_text_input", "multiline_plain_text_input", "plain_text_multiline_input":
		return buildRecord("type", "plain_text_input", "placeholder", placeholder, "initial_value", get("initial_value").as(kindString).skipIfBlank(),
			"multiline", strings.Contains(blockType, "multiline") || block.get("multiline").yes())
	case "date_picker_input", "datepicker_input":
		return buildRecord("type", "datepicker", "placeholder", placeholder, "initial_date", get("initial_date").as(kindDate).skipIfBlank())
	case "time_picker_input", "timepicker_input":
		return buildRecord("type", "timepicker", "placeholder", placeholder, "initial_time", get("initial_time").skipIfBlank())
	case "radio_buttons_input":
		return b.addOptions(buildRecord("type", "radio_buttons"), block, false)
	case "checkboxes_input":
		return b.addOptions(buildRecord("type", "checkboxes"), block, true)
	case "select_menu_input", "multi_select_menu_input":
		isMultiple := blockType == "multi_select_menu_input"
		source := strings.TrimSuffix(strings.TrimPrefix(cmp.Or(b.requireConstant(block.get("menu_type"), "menu_type"), "static"), "multi_"), "_select")
		menu := buildRecord("type", map[bool]string{true: "multi_"}[isMultiple]+source+"_select", "placeholder", placeholder)
		switch initial := get("init_option").as(kindString); {
		case source == "static":
			return b.addOptions(menu, block, isMultiple)
		case source != "users" && source != "channels" && source != "conversations":
			b.markTodo("a menu of the type %s is not translated", source)
		case isMultiple && !initial.absent():
			return menu.with("initial_"+source, initial.then(`.to_s.split(",").map(&:strip)`, kindArray))
		default:
			return menu.with("initial_"+strings.TrimSuffix(source, "s"), initial.skipIfBlank())
		}
	}
	b.markTodo("a block of the type %s is not translated", blockType)
	return expr{}
}

// translateChoices returns a list input of {title, value, init_value} as buildChoice writes each, and those that are preselected.
func (t *translation) translateChoices(choices data, buildChoice func(title, value expr) expr) (all, selected expr) {
	build := func(getField fieldGetter) expr {
		title, value := orEmpty(getField("title").readText()), getField("value").readText()
		if value.absent() {
			value = title
		}
		return buildChoice(title.as(kindString), value.as(kindString))
	}
	all, hasSelection, isComputed := t.mapFields(choices, build), false, false
	selected = t.mapFields(choices, func(getField fieldGetter) expr {
		flag := getField("init_value").replaceMarks().as(kindBoolean)
		if flag.absent() || flag.code == "false" {
			return expr{}
		}
		hasSelection, isComputed = true, isComputed || flag.code != "true"
		if flag.code == "true" {
			return build(getField)
		}
		return formatCode("", "%s ? %s : nil", flag, build(getField))
	})
	switch {
	case !hasSelection:
		return all, expr{}
	case isComputed || !selected.composite:
		return all, selected.then(".compact", kindArray)
	}
	return all, selected
}

func (b *slackBlocks) addOptions(element expr, block data, isMultiple bool) expr {
	options, selected := b.translateChoices(block.get("options"), func(title, value expr) expr { return buildRecord("text", buildPlainText(title), "value", value) })
	initial := block.get("init_option")
	if value := b.translateLeaf(initial.get("value").or(initial)); !value.absent() && strings.Contains(block.get("block_type").text(), "menu") {
		selected = formatCode(kindArray, `%s.select { |option| %s.to_s.in?([option["value"], option["text"]["text"]]) }`, options, value.replaceMarks())
	}
	element = element.with("options", options)
	switch {
	case selected.absent():
		return element
	case isMultiple:
		return element.with("initial_options", selected.skipIfBlank())
	case selected.composite:
		return element.with("initial_option", selected.items[0])
	}
	return element.with("initial_option", formatCode(kindObject, "%s.first || skip", selected))
}

// translateButtonValue returns the JSON that the bot's endpoint dispatches on, or no value for a button that starts nothing.
func (b *slackBlocks) translateButtonValue(button data, title expr) expr {
	hasCommand := !button.get("bot_command").empty()
	if b.isWaiting && (!hasCommand || button.get("button_type").text() == "continue_flow") {
		return buildRecord("callback_url", b.getCallbackURL(), "button", title).then(".to_json", kindString)
	}
	if !hasCommand {
		if button.get("url").or(button.get("button_url")).empty() {
			b.addNote("a button has no command, so a click does nothing")
		}
		return expr{}
	}
	return buildRecord("command", b.translateCommand(button.get("bot_command")), "parameters", b.translateParameters(button.get("params"))).then(".to_json", kindString)
}

func (b *slackBlocks) translateButtonStyle(button data) expr {
	style := b.translateLeaf(button.get("style"))
	if fixed, _ := style.fixed(); fixed == "default" {
		return expr{}
	}
	return style.skipIfBlank()
}

func (b *slackBlocks) translateButton(button data) expr {
	title := orEmpty(b.translateLeaf(button.get("button_title").or(button.get("title"))))
	element := buildRecord("type", "button", "text", buildPlainText(title), "style", b.translateButtonStyle(button))
	if url := button.get("url").or(button.get("button_url")); !url.empty() && (button.get("bot_command").empty() || strings.Contains(button.get("button_type").text(), "url")) {
		return element.with("url", b.translateLeaf(url))
	}
	return element.with("value", b.translateButtonValue(button, title))
}

// takeAttachments translates the step's legacy attachment, or its list of them.
func (b *slackBlocks) takeAttachments() expr {
	s := b.current
	items := s.takeInput("attachment_items")
	s.takeInput("message", "attachment_fields", "attachment_buttons")
	if !b.takeFlag(false, "multiple_attachments") {
		items = s.get("input")
	}
	return b.translateItems(items, b.translateAttachment)
}

func (b *slackBlocks) translateAttachment(source data) expr {
	const sameKeys = "pretext title title_link color footer footer_icon author_name author_link author_icon image_url thumb_url"
	message := source.get("message")
	b.reportUnknownKeys(message, "message", sameKeys+" attachment_text")
	attachment := buildRecord("text", b.translateLeaf(message.get("attachment_text")).as(kindString))
	for key := range strings.FieldsSeq(sameKeys) {
		attachment = attachment.with(key, b.translateLeaf(message.get(key)).as(kindString))
	}
	fields := b.mapFields(source.get("attachment_fields"), func(getField fieldGetter) expr {
		return buildRecord("title", getField("title").as(kindString), "value", getField("value").readText().as(kindString), "short", getField("short").as(kindBoolean))
	})
	buttons := b.translateItems(source.get("attachment_buttons"), func(button data) expr {
		title := b.translateLeaf(button.get("title"))
		if title.absent() {
			return title
		}
		return buildRecord("type", "button", "name", "button", "text", title.as(kindString), "style", b.translateButtonStyle(button), "value", b.translateButtonValue(button, title))
	})
	attachment = attachment.with("fields", fields.orAbsent())
	if !buttons.orAbsent().absent() {
		attachment = attachment.with("callback_id", "workbot", "actions", buttons)
	}
	if len(attachment.entries) == 0 {
		return expr{}
	}
	return attachment.with("mrkdwn_in", expr{code: `["pretext", "text", "fields"]`})
}
