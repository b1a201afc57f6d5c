package mistake

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// maxCompared keeps an absurdly long name from costing quadratic time.
const maxCompared = 256

// Suggest returns the end of a message about a wrong name: the nearest valid
// one, or all of them if none is near.
func Suggest(wrong string, valid []string) string {
	if len(valid) == 0 {
		return "none is valid here"
	}
	wrong = strings.ToLower(wrong[:min(len(wrong), maxCompared)])
	nearest, shortest := "", max(2, len(leaf(wrong))/3)+1
	for _, name := range valid {
		distance := levenshtein.Distance(wrong, name, nil)
		if leaf(wrong) == leaf(name) && !strings.Contains(wrong, ".") {
			distance = min(distance, 1) // The right name, outside its block.
		}
		if distance < shortest {
			nearest, shortest = name, distance
		}
	}
	if nearest == "" {
		return "choose from " + strings.Join(valid, ", ")
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}

func leaf(key string) string { return key[strings.LastIndex(key, ".")+1:] }
