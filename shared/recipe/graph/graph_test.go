package graph_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tadka/tadka/shared/recipe/graph"
	"github.com/tadka/tadka/shared/recipe/internal/fixture"
)

var recipes = map[string]string{
	"end": "trigger: function\nsteps: []\n",
	"sync": `
trigger:
  schedule: {every: 1h}
on_failure: end
steps:
  - foreach: =[]
    steps:
      - if: =loop.last
        then: [break]
        elsif:
          - if: =item.blank?
            then: [next]
      - id: started
        call_async: end
  - try:
      - call: end
      - call: end
    catch:
      - fail: Not synced
  - wait: started
  - disabled: true
    call: sync
`,
}

func TestRecipe(t *testing.T) {
	const want = `flowchart TD
  trigger(["sync<br>schedule"])
  s0{{"foreach item in #91;#93;"}}
  trigger --> s0
  s1{"if loop.last"}
  s0 -->|"each pass"| s1
  s2["break"]
  s1 -->|"then"| s2
  s3["next"]
  s1 -->|"elsif item.blank?"| s3
  s4[["started<br>call_async end"]]
  s1 -->|"else"| s4
  s4 --> s0
  s3 --> s0
  s5["try"]
  s0 -->|"done"| s5
  s2 --> s5
  s6[["call end"]]
  s5 --> s6
  s7[["call end"]]
  s6 --> s7
  s8(["fail Not synced"])
  s5 -.->|"catch"| s8
  s9["wait started"]
  s7 --> s9
  s10["call, disabled"]
  s9 --> s10
  done(["end"])
  s10 --> done
`
	if diff := cmp.Diff(want, graph.Recipe(fixture.Load(t, recipes).Plans["sync"])); diff != "" {
		t.Error(diff)
	}
}

func TestCalls(t *testing.T) {
	const want = `flowchart LR
  r0["end"]
  r1(["sync<br>schedule"])
  r1 -.->|"call_async"| r0
  r1 -->|"call"| r0
  r1 -.->|"on_failure"| r0
`
	if diff := cmp.Diff(want, graph.Calls(fixture.Load(t, recipes))); diff != "" {
		t.Error(diff)
	}
}

func TestTextStaysText(t *testing.T) {
	plan := fixture.Load(t, map[string]string{"a": "trigger: function\nsteps:\n  - log: \"\\\"]\\nclick <b> `*x*` %% #1; |\"\n"}).Plans["a"]
	const want = `s0["log #34;#93; click #60;b#62; #96;#42;x#42;#96; #37;#37; #35;1#59; #124;"]`
	if got := graph.Recipe(plan); !strings.Contains(got, want) {
		t.Error(got)
	}
}
