//go:build unix

package localstack

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/localstack/rig"
)

func TestDeployedTemplatesPassCfnLint(t *testing.T) {
	t.Parallel()
	root := onAWS(t).aws.template
	nested, err := filepath.Glob(filepath.Join(filepath.Dir(root), ".tadka/build/*.yaml"))
	must(t, err)
	rig.Require(t, rig.Lint(t.Context(), append(nested, root)...))
}

// Each scenario's calls are checked against these roles as it ends.
func TestRolesAllowOnlyWhatTheirRecipesUse(t *testing.T) {
	t.Parallel()
	c := onAWS(t).aws
	for name, function := range c.stack.Functions {
		if len(c.stack.Roles[function.Role]) == 0 {
			t.Errorf("the role of %s has no statements", name)
		}
	}
	for role, statements := range c.stack.Roles {
		for _, statement := range statements {
			if strings.ContainsAny(strings.Join(statement.Action, ""), "*?") {
				t.Errorf("%s has a wildcard among %s", role, statement.Action)
			}
		}
	}
	invoke := rig.InvokeNeed(c.names.Function("work"))
	equal(t, "whether a caller may invoke its callee", c.stack.Allows(c.names.Function("call-work"), invoke), true)
	equal(t, "whether another recipe may", c.stack.Allows(c.names.Function("mirror"), invoke), false)
}

// This is not parallel: doctor invokes every function, and other scenarios kill some.
func TestDoctorAndSecrets(t *testing.T) {
	h := onAWS(t)
	h.aws.sweep(t)
	before := h.tadka("doctor")
	equal(t, "the checks", before.each("check")[:4], "[secrets sweeper dead letters pause]")
	equal(t, "the verdicts", before.each("ok")[:3], "[false true true]")
	contains(t, before.at("0.message"), "NEVER_SET (for auth/closed)", "SET_LATER (for auth/later)")

	equal(t, "the exit status", h.try("at last\n", "secrets", "set", "SET_LATER").status, 0)
	equal(t, "the secrets", h.tadka("secrets", "list"), "[API_TOKEN SET_LATER SIGNING_KEY]")
	h.has(h.send(post, "/api/auth/later", "", "Authorization", "Bearer at last").body, fields{"open": true})
	_, err := sqs.NewFromConfig(h.aws.Config()).SendMessage(t.Context(), &sqs.SendMessageInput{
		QueueUrl: new(h.aws.outputs[aws.OutputDeadLetters]), MessageBody: new("{}"),
	})
	must(t, err)
	after := h.try("", "doctor")
	equal(t, "the exit status", after.status, 1)
	contains(t, after.out, "NEVER_SET", "about 1 undelivered")
	if strings.Contains(after.out, "SET_LATER") {
		t.Errorf("a secret that is set is reported: %s", after.out)
	}
	if h.aws.Own { // the alarms watch these
		contains(t, h.aws.Logs(h.aws.names.Sweeper()), `"`+aws.MetricSweeps+`":1`, `"`+aws.MetricLateness+`":`)
	}
}
