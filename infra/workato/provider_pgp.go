package workato

func init() {
	registerProvider("pgp", provider{
		connection: &connectionType{kind: "pgp", buildSettings: func(_ *connection, secret secretReference) *node {
			return mapping("private_key", secret("private key"), "passphrase", secret("passphrase"), "public_key", secret("public key"))
		}},
		actions: map[string]actionTranslator{"decrypt": translateDecrypt, "encrypt": translateEncrypt},
	})
}

func translateDecrypt(t *translation, s *step) []*node {
	s.takeInput("is_connection_public_key")
	if t.takeFlag(false, "ignore_mdc_error") {
		t.addNote("a message with no integrity protection now fails the step")
	}
	return t.projectOutput(t.buildAction("pgp.decrypt", t.buildInputs("content", t.node(t.takeContent("ciphertext")))), project("plaintext", "file", kindFile))
}

func translateEncrypt(t *translation, s *step) []*node {
	s.takeInput("is_connection_public_key")
	steps := t.buildAction("pgp.encrypt", t.buildInputs("content", t.node(t.takeContent("plaintext")), "armor", true))
	return t.projectOutput(steps, project("ciphertext", "file", kindFile))
}
