package aws

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
)

// PlansFile is the main file of a function's package: a JSON array of encoded
// plans. One file compresses far better than one for each plan.
const PlansFile = "plans.json"

// ConsoleFile holds recipe.ConsoleSettings as JSON, beside the PlansFile of the console's package.
const ConsoleFile = "console.json"

// EncodePlansFile returns the content of a PlansFile.
func EncodePlansFile(plans ...*plan.Plan) ([]byte, error) {
	texts := make([]string, len(plans))
	for i, recipePlan := range plans {
		texts[i] = string(recipePlan.Encode())
	}
	return json.Marshal(texts)
}

// ReadPlansFile returns the encoded plans in the file at path.
func ReadPlansFile(path string) ([][]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var texts []string
	err = json.Unmarshal(content, &texts)
	if err != nil {
		return nil, fmt.Errorf("parsing %s: %w", path, err)
	}
	encoded := make([][]byte, len(texts))
	for i, text := range texts {
		encoded[i] = []byte(text)
	}
	return encoded, nil
}

// DecodePlans decodes the plans of a package.
func DecodePlans(encoded [][]byte, catalog *action.Catalog) ([]*plan.Plan, error) {
	plans := make([]*plan.Plan, len(encoded))
	for i := range encoded {
		var err error
		if plans[i], err = recipe.Decode(encoded[i], catalog); err != nil {
			return nil, fmt.Errorf("reading a deployed plan: %w", err)
		}
	}
	return plans, nil
}
