package workato

import (
	"cmp"
	"strings"
)

// cardBlocks translates Workbot's blocks into the elements of an Adaptive Card.
type cardBlocks struct {
	*translation
	// isWaiting says that a button continues the job.
	isWaiting bool
}

// cardBlockKeys are the settings of every type of block. The editor leaves those of other types in place.
const cardBlockKeys = `text text_type style separator facts columns id label hint placeholder value is_multiline multiselect is_required error_message choices actions
	title bot_command params objects button_title button_type button_id header_text open_task_module url image_url alt_text max_length min max`

func (b *cardBlocks) translateBlocks(blocks data) expr {
	if !blocks.empty() && blocks.text() != "" {
		b.markTodo("its blocks are a formula")
	}
	return b.translateItems(blocks, b.translateBlock)
}

// translateEnumeration translates a value of an Adaptive Card enumeration, which Workato writes in either case.
func (b *cardBlocks) translateEnumeration(d data) expr {
	value := b.translateLeaf(d)
	if fixed, isFixed := value.fixed(); isFixed && fixed != "" {
		name := strings.ReplaceAll(strings.ToLower(fixed), "_", "")
		return constant(cmp.Or(map[string]string{"extralarge": "ExtraLarge"}[name], strings.ToUpper(name[:min(len(name), 1)])+name[min(len(name), 1):]))
	}
	return value.skipIfBlank()
}

func (b *cardBlocks) translateFlag(d data) expr {
	if flag := b.translateLeaf(d).as(kindBoolean); flag.code != "false" {
		return flag.skipIfBlank()
	}
	return expr{}
}

// addLayout adds the settings that every element has.
func (b *cardBlocks) addLayout(element expr, settings data) expr {
	style := settings.get("style")
	b.reportUnknownKeys(style, "style", "color size weight isSubtle wrap style separator spacing horizontalAlignment horizontal_alignment")
	return element.with("separator", b.translateFlag(settings.get("separator").or(style.get("separator"))), "spacing", b.translateEnumeration(style.get("spacing")),
		"horizontalAlignment", b.translateEnumeration(style.get("horizontalAlignment").or(style.get("horizontal_alignment"))))
}

func (b *cardBlocks) translateBlock(block data) expr {
	blockType := b.requireConstant(block.get("block_type"), "block_type")
	settings := block.get(blockType)
	b.reportUnknownKeys(settings, blockType, cardBlockKeys)
	getText := func(key string) expr { return b.translateLeaf(settings.get(key)).as(kindString) }
	var element expr
	switch blockType {
	case "":
		return expr{}
	case "text_block":
		element = b.translateText(settings)
	case "image_block", "thumbnail_block":
		element = buildRecord("type", "Image", "url", b.translateLeaf(settings.get("url").or(settings.get("image_url"))), "altText", getText("alt_text"),
			"size", b.translateEnumeration(settings.get("style", "size")))
		if element.field("url").isNil() {
			b.markTodo("the URL of its %s is in a key that the import does not know", blockType)
		}
	case "fact_set":
		element = buildRecord("type", "FactSet", "facts", b.mapFields(settings.get("facts"), func(getField fieldGetter) expr {
			return buildRecord("title", toRequiredText(getField("title")), "value", toRequiredText(getField("value")))
		}))
	case "column_set_block":
		element = buildRecord("type", "ColumnSet", "columns", b.translateItems(settings.get("columns"), func(column data) expr {
			return b.addLayout(buildRecord("type", "Column", "width", b.translateLeaf(column.get("width")), "style", b.translateLeaf(column.get("style", "style")).skipIfBlank(),
				"items", b.translateBlocks(column.get("items"))), column)
		}))
	case "action_set_block":
		element = buildRecord("type", "ActionSet", "actions", b.translateItems(settings.get("actions"), b.translateAction))
	case "action_submit", "action_open_url", "action_continue_flow":
		return buildRecord("type", "ActionSet", "actions", listOf(b.translateAction(block)))
	case "text_with_button_block":
		items := listOf()
		for _, key := range []string{"header_text", "text"} {
			if content := getText(key); !content.absent() {
				items.items = append(items.items, buildRecord("type", "TextBlock", "text", content, "wrap", true, "weight", map[string]string{"header_text": "Bolder"}[key]))
			}
		}
		items.items = append(items.items, buildRecord("type", "ActionSet", "actions", listOf(b.translateButton(settings.get("button_type").text(), settings))))
		element = buildRecord("type", "Container", "items", items)
	case "repeat_block_group":
		groups := b.translateItems(settings.get("objects"), func(group data) expr {
			return b.addLayout(buildRecord("type", "Container", "items", b.translateBlocks(group.get("blocks"))), settings)
		})
		return buildRecord("type", "Container", "items", groups)
	default:
		element = b.translateInput(blockType, settings)
	}
	return b.addLayout(element, settings)
}

// toRequiredText converts a value for a property that must be text, which nil is not.
func toRequiredText(value expr) expr {
	value = orEmpty(value.readText().replaceMarks())
	if value.parts != nil {
		return value
	}
	return value.then(".to_s", kindString)
}

func (b *cardBlocks) translateText(settings data) expr {
	style, textType := settings.get("style"), b.requireConstant(settings.get("text_type"), "text_type")
	size, weight := style.get("size"), style.get("weight")
	if headingSize := map[string]string{"header": "large", "subheader": "medium"}[textType]; headingSize != "" {
		size, weight = textData(headingSize), textData("bolder")
	}
	return buildRecord("type", "TextBlock", "text", toRequiredText(b.translateLeaf(settings.get("text"))), "wrap", true, "size", b.translateEnumeration(size),
		"weight", b.translateEnumeration(weight), "color", b.translateEnumeration(style.get("color")), "isSubtle", b.translateFlag(style.get("isSubtle")))
}

func (b *cardBlocks) translateInput(blockType string, settings data) expr {
	getText := func(key string) expr { return b.translateLeaf(settings.get(key)).as(kindString).skipIfBlank() }
	elementType := map[string]string{"text_input": "Text", "choice_set_input": "ChoiceSet", "date_input": "Date", "time_input": "Time", "number_input": "Number", "toggle_input": "Toggle"}[blockType]
	if elementType == "" {
		b.markTodo("a block of the type %s is not translated", blockType)
		return recordOf()
	}
	input := buildRecord("type", "Input."+elementType, "id", getText("id"), "label", getText("label"), "placeholder", getText("placeholder"),
		"isRequired", b.translateFlag(settings.get("is_required")), "errorMessage", getText("error_message"))
	value := getText("value")
	switch blockType {
	case "text_input":
		input = input.with("isMultiline", b.translateFlag(settings.get("is_multiline")), "maxLength", b.translateLeaf(settings.get("max_length")).as(kindInteger))
	case "toggle_input":
		input = input.with("title", toRequiredText(b.translateLeaf(settings.get("title").or(settings.get("label")))))
	case "number_input":
		value = b.translateLeaf(settings.get("value")).as(kindNumber).skipIfBlank()
	case "choice_set_input":
		choices, selected := b.translateChoices(settings.get("choices"), func(title, value expr) expr { return buildRecord("title", title, "value", value) })
		input = input.with("style", b.translateLeaf(settings.get("style")), "isMultiSelect", b.translateFlag(settings.get("multiselect")), "choices", choices)
		if !selected.absent() {
			value = selected.then(`.pluck("value").join(",")`, kindString)
		}
	}
	input = input.with("value", value)
	if hint := b.translateLeaf(settings.get("hint")); !hint.absent() { // an input has no property for a hint
		return buildRecord("type", "Container", "items", listOf(input, buildRecord("type", "TextBlock", "text", toRequiredText(hint), "wrap", true, "size", "Small", "isSubtle", true, "spacing", "None")))
	}
	return input
}

func (b *cardBlocks) translateAction(block data) expr {
	blockType := b.requireConstant(block.get("block_type"), "block_type")
	if blockType == "" {
		return expr{}
	}
	return b.translateButton(blockType, block.get(blockType))
}

func (b *cardBlocks) translateButton(buttonType string, settings data) expr {
	title := toRequiredText(b.translateLeaf(settings.get("title").or(settings.get("button_title"))))
	var target, parameters expr
	switch {
	case strings.Contains(buttonType, "url"):
		return buildRecord("type", "Action.OpenUrl", "title", title, "url", b.translateLeaf(settings.get("url")))
	case strings.Contains(buttonType, "continue_flow"):
		b.isWaiting = true
		target = buildRecord("callback_url", b.getCallbackURL(), "button", title, "block_id", b.translateLeaf(settings.get("button_id")))
	case buttonType != "" && !strings.Contains(buttonType, "submit"):
		b.markTodo("an action of the type %s is not translated", buttonType)
	case settings.get("bot_command").empty():
		b.addNote("a button has no command, so a click does nothing")
	default:
		target, parameters = buildRecord("command", b.translateCommand(settings.get("bot_command"))), b.translateParameters(settings.get("params"))
	}
	if settings.get("open_task_module").yes() {
		b.addNote("the command's reply is posted in the conversation, and not in a task module")
	}
	submitted := buildRecord("workbot", target)
	if parameters.composite {
		submitted = parameters.with("workbot", target)
	} else if !parameters.absent() {
		submitted = formatCode(kindObject, "%s.merge(%s)", parameters, submitted)
	}
	return buildRecord("type", "Action.Submit", "title", title, "data", submitted)
}
