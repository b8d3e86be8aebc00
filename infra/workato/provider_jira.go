package workato

import "strings"

var jiraConnection = &connectionType{kind: "jira", buildSettings: func(_ *connection, secret secretReference) *node {
	return mapping("url", "https://example.atlassian.net", "email", secret("email"), "api_token", secret("api token"))
}}

var jqlDialect = queryDialect{name: "JQL", stringQuotes: `'"`, hasBackslashEscapes: true}

func init() {
	registerProvider("jira", provider{
		connection: jiraConnection, customAction: &customActionTarget{connection: jiraConnection},
		actions: map[string]actionTranslator{
			"create_issue": (*translation).createIssue, "create_comment": (*translation).commentOnIssue, "search_issues_by_JQL": (*translation).searchIssues,
			"update_issue": (*translation).updateIssue, "update_issue_status": (*translation).moveIssue,
		},
	})
}

func (t *translation) createIssue(s *step) []*node {
	project, kind, _ := strings.Cut(t.takeConstant("project_issuetype"), "--")
	in := put(t.buildInputs(), "project", project, "type", kind, "summary", t.input("", "summary"), "description", t.input("", "description"))
	return t.buildAction("jira.create", put(in, "fields", t.issueFields(s)), "id", "id", "key", "key")
}

func (t *translation) issue() *node {
	return put(t.buildInputs(), "issue", t.input("", "key", "issue_key", "issuekey", "id"))
}

func (t *translation) updateIssue(s *step) []*node {
	s.takeInput("project_issuetype", "sample_project_issuetype") // they only choose the editor's fields
	in := t.issue()
	for _, name := range []string{"summary", "description"} {
		put(in, name, t.node(t.translateLeaf(s.takeInput(name)).skipIfNil()))
	}
	return t.buildAction("jira.update", put(in, "fields", t.issueFields(s)), "key", "key")
}

func (t *translation) moveIssue(*step) []*node {
	return t.buildAction("jira.transition", put(t.issue(), "to", t.input("", "transition_name", "transition_id", "transition")), "key", "key")
}

// issueFields puts the remaining inputs as Jira's API takes them.
func (t *translation) issueFields(s *step) *node {
	fields := recordOf()
	for _, name := range s.listRemainingInputs() {
		e := t.value(s.takeInput(name), shape{})
		fixed, isFixed := e.fixed()
		switch {
		case name == "duedate" || e.code == "clear":
		case strings.HasPrefix(name, "customfield_"):
			t.addNote("%s is sent as it is; Jira wants a record for a choice or a user", name)
		case e.marks() || name != "priority" && name != "labels":
			t.markTodo("give %s under fields, as Jira's API takes it", name)
		case name == "priority" && isFixed:
			e = recordOf(entry{"name", e})
		case name == "priority":
			e = e.then(".presence&.then { |name| {name: name} }", kindObject)
		case isFixed:
			e = listOf()
			for _, label := range textData(fixed).lines() {
				e.items = append(e.items, constant(label))
			}
		case e.kind != kindArray:
			e = e.then(`.presence&.then { |labels| [labels].flatten.join(",").split(",").map { |label| label.strip } }`, kindArray)
		}
		if e = e.skipIfNil(); !e.absent() {
			fields.entries = append(fields.entries, entry{name, e})
		}
	}
	return omitEmpty(t.node(fields))
}

func (t *translation) commentOnIssue(*step) []*node {
	return t.buildAction("jira.comment", put(t.issue(), "text", t.input("", "body")), "id", "id")
}

func (t *translation) searchIssues(*step) []*node {
	return t.buildAction("jira.search", put(t.buildInputs(), "jql", t.node(t.takeQuery(jqlDialect, nil, "jql"))), "issues", "issues!")
}
