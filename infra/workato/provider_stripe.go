package workato

var stripeConnection = &connectionType{kind: "stripe", buildSettings: func(c *connection, secret secretReference) *node {
	return mapping("api_key", secret("api key"), "base_url", c.origin)
}}

func init() {
	registerProvider("stripe", provider{
		connection: stripeConnection, customAction: &customActionTarget{connection: stripeConnection, origin: "https://api.stripe.com", pathPrefix: "/v1"},
		actions: map[string]actionTranslator{"create_customer update_customer": translateStripeCustomer},
	})
}

func translateStripeCustomer(t *translation, s *step) []*node {
	metadata := s.takeInput("metadata")
	pairs := t.value(metadata, shape{})
	if metadata.isList() || !metadata.get(sourceKey).empty() {
		pairs, _ = t.translatePairs(metadata, false, "key")
	}
	inputs := t.buildInputs("id", t.input("", "id", "customer_id"), "email", t.input("", "email"), "name", t.input("", "name"), "metadata", omitEmpty(t.node(pairs)))
	fields := recordOf()
	for _, name := range s.listRemainingInputs() {
		fields = fields.with(name, t.value(s.takeInput(name), shape{schema: s.typed(name), write: true}))
	}
	return t.buildAction("stripe."+s.operation, put(inputs, "fields", omitEmpty(t.node(fields))), "", "")
}
