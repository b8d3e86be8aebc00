package workato

import (
	"cmp"
	"maps"
	"slices"
)

func init() {
	registerProvider("workato_pub_sub", provider{
		actions:  map[string]actionTranslator{"publish_to_topic": translatePublish, "publish_to_topic_batch": translatePublishBatch},
		triggers: map[string]triggerTranslator{"subscribe_to_topic subscribe_to_topic_batch": translateSubscribe},
	})
}

// topic is an entry of project.yaml. Its publishers and subscribers widen its schema.
type topic struct {
	name   string
	schema *field
}

// addTopic declares the topic of the asset a, or one that the export lacks if a is nil.
func (w *workspace) addTopic(a *asset, title string) *topic {
	key, schema := title, data{}
	if a != nil {
		key, schema = a.path, a.get("schema")
	}
	if w.topics[key] == nil {
		w.topics[key] = &topic{name: w.topicNames.claim(cmp.Or(slug(title, "-"), "topic"), "-"), schema: parseSchema(schema)}
	}
	return w.topics[key]
}

func (w *workspace) buildTopics() *node {
	declarations := mapping()
	for _, each := range slices.SortedFunc(maps.Values(w.topics), func(a, b *topic) int { return cmp.Compare(a.name, b.name) }) {
		put(declarations, each.name, mapping("schema", omitEmpty(each.schema.declaration(1, true))))
	}
	return declarations
}

func (t *translation) takeTopic() *topic {
	reference := t.current.takeInput("topic_id")
	return t.addTopic(t.export.find("topic", reference, t.asset), t.requireConstant(textData(referenceName(reference)), "topic_id"))
}

func translatePublish(t *translation, s *step) []*node {
	target := t.takeTopic()
	return []*node{put(t.buildAction("publish", target.name)[0], "with", omitEmpty(t.node(t.translateArguments(s.takeInput("message"), target.schema))))}
}

func translatePublishBatch(t *translation, s *step) []*node {
	target, message := t.takeTopic(), t.variable(s, "message", "message")
	messages := t.translateItems(s.takeInput("messages"), func(item data) expr { return t.translateArguments(item.get("message").or(item), target.schema) })
	s.output = t.mapOutput()
	return []*node{mapping("foreach", t.node(messages), "as", message, "steps", []*node{mapping("publish", target.name, "with", "="+message)})}
}

func translateSubscribe(t *translation, s *step) (string, *node) {
	source := t.takeTopic()
	s.takeInput("since_offset", "since", "batch_size", "___poll_interval")
	t.addDifference("a topic's subscriber gets the messages that are published while it is enabled, each in a job of its own")
	if s.operation == "subscribe_to_topic_batch" {
		t.startSteps = t.projectOutput(nil, projectStored("messages", expr{code: "[trigger.merge(message: trigger)]", kind: kindArray}))
		return "topic", text(source.name)
	}
	s.output = func(path []string, _ bool) valuePath {
		switch {
		case slices.Equal(path, []string{"message_id"}):
			return valuePath{replacement: &expr{code: "job.id", kind: kindString}}
		case len(path) > 0 && path[0] == "message":
			return t.inSignature(source.schema, path[1:])
		}
		return t.reportMissingOutput(path)
	}
	return "topic", text(source.name)
}
