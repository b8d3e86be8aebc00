package ops

import (
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/recipe"
)

// ResolveRole returns the highest role that has a rule which matches i.
func (i Identity) ResolveRole(rules recipe.RoleRules) Role {
	switch {
	case slices.ContainsFunc(rules.Admin, i.matchesRule):
		return RoleAdmin
	case slices.ContainsFunc(rules.Operator, i.matchesRule):
		return RoleOperator
	case slices.ContainsFunc(rules.Viewer, i.matchesRule):
		return RoleViewer
	}
	return RoleNone
}

func (i Identity) matchesRule(rule string) bool {
	if group, isGroup := strings.CutPrefix(rule, recipe.GroupRulePrefix); isGroup {
		return slices.Contains(i.Groups, group)
	}
	email, rule := lowerASCII(i.VerifiedEmail), lowerASCII(rule)
	if domain, isDomain := strings.CutPrefix(rule, "*@"); isDomain {
		return strings.HasSuffix(email, "@"+domain)
	}
	return email == rule
}

// lowerASCII leaves other letters unchanged, since Unicode case folding equates distinct addresses: U+212A folds to k.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, text)
}
