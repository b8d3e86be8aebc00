package console_test

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
)

func TestMaskAddedLaterCoversEarlierAttempts(t *testing.T) {
	const source = `trigger: {function: {parameters: {"amount?": string}, mask: %t}}
steps:
  - {id: before, log: Public text}
  - {id: salary, mask: %t, set: {amount: %s}}
  - {id: tell, log: %q}
  - {try: [{id: pay, call: payee, with: {amount: =vars.amount}}], catch: []}
  - {id: refuse, fail: "Cannot pay ${vars.amount}"}
`
	for name, c := range map[string]struct {
		masksTrigger bool
		action       ops.Action
		laterLog     string
	}{
		"a step":                  {false, ops.Restart, "${vars.amount}"},
		"a step that is replaced": {false, ops.RestartBeginning, "Paying"},
		"the trigger":             {true, ops.Repeat, "${vars.amount}"},
	} {
		t.Run(name, func(t *testing.T) {
			s, amount, event := open(t), private, "{}"
			if c.masksTrigger {
				amount, event = "=trigger.amount", fmt.Sprintf(`{"amount": %q}`, private)
			}
			deploy := func(isMasked bool, log string) {
				text := fmt.Sprintf(source, isMasked && c.masksTrigger, isMasked && !c.masksTrigger, amount, log)
				project, diagnostics := recipe.Load(fstest.MapFS{
					recipe.ProjectFile:   {Data: []byte("name: acme")},
					recipe.File("payer"): {Data: []byte(text)},
					recipe.File("payee"): {Data: []byte("trigger: {function: {parameters: {amount: any}}}\nsteps: [{id: echo, fail: '${trigger.amount}'}]")},
				}, "", host.Catalog())
				if diagnostics.HasErrors() {
					t.Fatal(diagnostics)
				}
				s.Client.Deploy(project.All()...)
			}
			deploy(false, "${vars.amount}")
			id := s.run("payer", event, job.Failed)
			s.get("/jobs/" + id + "?step=tell").says(private)

			deploy(true, c.laterLog)
			must(t, s.Act(t.Context(), c.action, id)[0].Err)
			s.await(id, job.Failed)
			var export strings.Builder
			output := bufio.NewWriter(&export)
			for j, err := range s.IterateJobs(t.Context(), ops.Filter{}, 10) {
				must(t, err)
				_, err = s.ExportJob(t.Context(), output, j)
				must(t, err)
				for _, step := range []string{"(trigger)", "salary", "tell", "pay", "refuse", "echo"} {
					for _, page := range []string{"?", "/logs?download=1&", "/data?part=input&", "/data?part=output&"} {
						s.send(http.MethodGet, "/jobs/"+j.ID+page+"attempt=1&step="+step, "").lacks(private)
					}
				}
			}
			s.get("/").lacks(private)
			s.get("/jobs").lacks(private)
			must(t, output.Flush())
			reply{t: t, body: export.String()}.says("payee").lacks(private)
			if !c.masksTrigger {
				s.get("/jobs/" + id + "?attempt=1&step=before").says("Public text")
			}
		})
	}
}
