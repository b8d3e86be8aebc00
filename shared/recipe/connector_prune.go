package recipe

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tadka/tadka/shared/source"
)

// minPrunedSize is the size in bytes from which Load skips the unused actions and types of a connector file.
const minPrunedSize = 64 << 10

// connectorUsage is the set of dotted mapping keys in a project's recipes, which includes each action that they use.
type connectorUsage map[string]bool

func (u connectorUsage) addKeys(n *source.Node) {
	for _, item := range n.Items {
		u.addKeys(item)
	}
	for _, pair := range n.Pairs {
		if strings.Contains(pair.Key.Text, ".") {
			u[pair.Key.Text] = true
		}
		u.addKeys(pair.Value)
	}
}

// textBlock is consecutive lines of a connector file. If section is set, they are its entry with the key name.
type textBlock struct {
	section, name, text string
	isKept              bool
}

var anchorPattern = regexp.MustCompile(`[\s\[{,]&\S`)

// pruneConnector blanks the actions of text that usage lacks, and the types that nothing else names. Parsing
// is most of the cost of a file, so it works on lines. The remaining text keeps its lines and columns.
func pruneConnector(connectorName, text string, usage connectorUsage) (pruned string, omittedActions []string) {
	blocks := splitBlocks(text)
	var pending []*textBlock
	typeBlocks := map[string][]*textBlock{}
	for _, block := range blocks {
		hasAnchor := strings.Contains(block.text, "&") && anchorPattern.MatchString(block.text)
		switch {
		case block.section == "" || hasAnchor || block.section == "actions" && usage[connectorName+"."+block.name]:
			pending = append(pending, block)
		case block.section == "types":
			typeBlocks[block.name] = append(typeBlocks[block.name], block)
		default:
			omittedActions = append(omittedActions, connectorName+"."+block.name)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		pending[0].isKept = true
		for word := range strings.FieldsFuncSeq(pending[0].text, isNameDelimiter) {
			pending = append(pending, typeBlocks[word]...)
			delete(typeBlocks, word)
		}
	}
	var output strings.Builder
	for _, block := range blocks {
		if block.isKept {
			output.WriteString(block.text)
		} else {
			output.WriteString(strings.Repeat("\n", strings.Count(block.text, "\n")))
		}
	}
	return output.String(), omittedActions
}

func isNameDelimiter(character rune) bool {
	return character != '_' && !unicode.IsLetter(character) && !unicode.IsDigit(character)
}

// splitBlocks partitions text. Only an entry of `actions` or `types` in block style, with a simple key, gets a section.
func splitBlocks(text string) []*textBlock {
	blocks := []*textBlock{{}}
	section, entryIndent, blockStart, offset := "", 0, 0, 0
	for line := range strings.Lines(text) {
		lineStart := offset
		offset += len(line)
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		if strings.TrimSpace(content) == "" || content[0] == '#' || indent > 0 && (section == "" || entryIndent > 0 && indent > entryIndent) {
			continue
		}
		key, rest, _ := strings.Cut(content, ":")
		next := &textBlock{name: strings.Trim(key, `"`)}
		switch {
		case indent == 0 && slices.Contains([]string{"actions", "types"}, key) && strings.TrimSpace(rest) == "":
			section, entryIndent = key, 0
		case indent == 0 || indent < entryIndent || strings.ContainsFunc(next.name, isNameDelimiter):
			section = ""
		default:
			next.section, entryIndent = section, indent
		}
		blocks[len(blocks)-1].text, blockStart = text[blockStart:lineStart], lineStart
		blocks = append(blocks, next)
	}
	blocks[len(blocks)-1].text = text[blockStart:]
	return blocks
}
