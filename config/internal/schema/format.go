package schema

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Format returns a value as HCL, or with no items, a placeholder of its type.
func Format(typ module.SettingType, items []string) string {
	text := strings.Join(items, "")
	switch {
	case typ == module.TypeList:
		quoted := make([]string, len(items))
		for i, item := range items {
			quoted[i] = Quote(item)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	case typ == module.TypeString || typ == module.TypeText:
		return Quote(text)
	case typ == module.TypeDuration:
		duration, _ := time.ParseDuration(text) // The placeholder is zero.
		return Quote(shortDuration.Replace(duration.String()))
	case text != "":
		return text
	case typ == module.TypeBool:
		return "false"
	}
	return "0"
}

var (
	shortDuration = strings.NewReplacer("h0m0s", "h", "m0s", "m")
	escaper       = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "${", "$${", "%{", "%%{")
)

// Quote returns text as an HCL string.
func Quote(text string) string {
	var out strings.Builder
	for _, char := range escaper.Replace(text) {
		if unicode.IsControl(char) {
			fmt.Fprintf(&out, `\u%04X`, char)
		} else {
			out.WriteRune(char)
		}
	}
	return `"` + out.String() + `"`
}
