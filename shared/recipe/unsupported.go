package recipe

import (
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/text"
)

// unsupportedFeatures are names that users expect of a step, a trigger or a connection, and that are not misspellings.
var unsupportedFeatures = []struct {
	names  []string
	advice string
}{
	{[]string{"ftp", "ftps", "scp", "ssh"}, "FTP, SCP and SSH commands are not supported, so exchange files through an sftp, s3 or folder connection"},
	{[]string{"code", "script", "shell", "exec", "python", "javascript", "js", "ruby"}, "code steps are not supported, so use a formula, or run the code with lambda.invoke"},
	{[]string{"imap", "pop3"}, "IMAP and POP3 are not supported, so poll with gmail.new_messages or outlook.new_messages"},
	{[]string{"sqs", "sns", "kafka", "amqp", "rabbitmq", "mqtt", "jms"}, "message brokers are not supported, so use an event trigger, a webhook or http.request"},
	{[]string{"zip", "unzip", "gzip", "gunzip", "tar"}, "use archive.extract or archive.create"},
}

// explainUnknownKind ends a message about name, which is not among the known kinds of step, trigger or connection.
func explainUnknownKind(document *source.Document, name string, known []string) string {
	connector, _, _ := strings.Cut(strings.ToLower(name), ".")
	for _, feature := range unsupportedFeatures {
		if slices.Contains(feature.names, connector) {
			return "; " + feature.advice
		}
	}
	if document.ExceedsSuggestionLimit() || document.Muted {
		return ""
	}
	if suggestion := document.SuggestName(name, text.FilterTypoCandidates(name, known)); suggestion != "" {
		return suggestion
	}
	return source.ListNames(known)
}
