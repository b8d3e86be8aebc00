package code

import "slices"

// Language is a language of code steps, and the name of their connector.
type Language struct {
	Name  string
	Title string
	// Executables are the names of its interpreter, in order of preference.
	Executables []string
	// LambdaRuntime is the identifier of its managed runtime on AWS.
	LambdaRuntime string
	// Manifest declares dependencies, and LockFile, if any, pins them.
	Manifest, LockFile string
	// Extensions are those of the files that code can import.
	Extensions []string

	entryPoint, exampleSource string
}

// Languages are all the languages of code steps.
var Languages = []Language{
	{
		Name: "python", Title: "Python", Executables: []string{"python3", "python"}, LambdaRuntime: "python3.15",
		Manifest: "requirements.txt", Extensions: []string{".py"},
		entryPoint: "defines `main(input)`", exampleSource: "def main(input):\n        return {\"share\": input[\"total\"] / 4}",
	},
	{
		Name: "javascript", Title: "JavaScript", Executables: []string{"node"}, LambdaRuntime: "nodejs26.x",
		Manifest: "package.json", LockFile: "package-lock.json", Extensions: []string{".js", ".mjs", ".cjs"},
		entryPoint: "sets `exports.main` or exports `main`", exampleSource: "exports.main = (input) => ({ share: input.total / 4 });",
	},
	{
		Name: "ruby", Title: "Ruby", Executables: []string{"ruby"}, LambdaRuntime: "ruby4.0",
		Manifest: "Gemfile", LockFile: "Gemfile.lock", Extensions: []string{".rb"},
		entryPoint: "reads `input` and ends with its result", exampleSource: "{ share: input[:total] / 4 }",
	},
}

// GetLanguage returns the language with name, or the zero value.
func GetLanguage(name string) Language {
	index := slices.IndexFunc(Languages, func(language Language) bool { return language.Name == name })
	if index < 0 {
		return Language{}
	}
	return Languages[index]
}
