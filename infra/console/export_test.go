package console

// ListRoutePatterns returns the pattern of every route.
func ListRoutePatterns() (patterns []string) {
	for _, route := range new(console).listRoutes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}
