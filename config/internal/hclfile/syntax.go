package hclfile

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
)

const (
	redefined    = "Attribute redefined"
	templateHint = "inside quotes, write $${ for a plain ${, and %%{ for a plain %{"
)

// safeDetails are the diagnostics whose detail quotes no value. The others
// could show a part of a secret, so only their summary is reported.
var safeDetails = map[string]bool{
	redefined:                                  true,
	"Argument or block definition required":    true,
	"Argument definition required":             true,
	"Invalid argument name":                    true,
	"Invalid block definition":                 true,
	"Invalid character":                        true,
	"Invalid expression":                       true,
	"Invalid single-argument block definition": true,
	"Missing newline after argument":           true,
	"Missing newline after block definition":   true,
	"Unclosed configuration block":             true,
	"Unexpected comma after argument":          true,
}

// reportSyntax reports one mistake for each line, since HCL follows the first
// with its consequences. It returns whether the syntax tree can be trusted.
func (p *parser) reportSyntax(text string, diagnostics hcl.Diagnostics) bool {
	lines := strings.Split(text, "\n")
	reported := map[int]bool{}
	usable := true
	for _, diagnostic := range diagnostics {
		usable = usable && diagnostic.Summary == redefined
		var subject hcl.Range
		if diagnostic.Subject != nil {
			subject = *diagnostic.Subject
		}
		at := p.place(subject)
		if reported[at.Line] {
			continue
		}
		reported[at.Line] = true
		line := lines[min(max(at.Line, 1), len(lines))-1]
		p.mistakes.Addf(at, "%s", explainSyntax(diagnostic, line))
		// An open quote swallows what follows, so the rest would be noise.
		if diagnostic.Summary == "Invalid multi-line string" {
			return false
		}
	}
	return usable
}

func explainSyntax(diagnostic *hcl.Diagnostic, line string) string {
	summary := lowerFirst(diagnostic.Summary)
	invisible := strings.IndexFunc(line, func(char rune) bool { return char != '\t' && !unicode.IsPrint(char) })
	switch {
	case diagnostic.Summary == redefined:
	case strings.ContainsAny(line, "“”„‘’«»"):
		return `this line has curly quotes; use straight double quotes (")`
	case invisible >= 0:
		return fmt.Sprintf("this line has the invisible character %U; remove it or type a plain space", []rune(line[invisible:])[0])
	case diagnostic.Summary == "Invalid escape sequence":
		return summary + `; inside quotes, write \\ for a backslash`
	case strings.Contains(line, "${") || strings.Contains(line, "%{"):
		return summary + "; " + templateHint
	case diagnostic.Summary == "Invalid multi-line string" || diagnostic.Summary == "Unterminated template string":
		return "the closing quote is missing"
	}
	if !safeDetails[diagnostic.Summary] {
		return summary
	}
	return summary + ": " + lowerFirst(strings.Join(strings.Fields(diagnostic.Detail), " "))
}

func lowerFirst(sentence string) string {
	split := min(1, len(sentence))
	return strings.ToLower(sentence[:split]) + sentence[split:]
}
