package build

import (
	"bytes"
	"context"
	"fmt"
	"go/format"
	"path"
	"slices"
	"strconv"
	"text/template"
)

const (
	cliPackage    = galgoModule + "/cmd/cli"
	modulePackage = galgoModule + "/sdk/module"
)

var mainTemplate = template.Must(template.New("main").Parse(`// This is a custom build of Galgo. Change the list, and run "go mod tidy" and "go build".
package main

import (
	"os"

	"` + cliPackage + `"
{{range .Imports}}	{{.}}
{{end}})

func main() {
	os.Exit(cli.Run(os.Args[1:],
{{range .Calls}}		{{.Code}}, // {{.ID}}
{{end}}	))
}
`))

var probeTemplate = template.Must(template.New("probe").Parse(`package main

import (
	"os"
{{range .Imports}}	{{.}}
{{end}})

func main() {
	if err := os.WriteFile(os.Args[1], []byte(""{{range .Calls}} + {{.Code}}.ID() + "\x00"{{end}}), 0o600); err != nil {
		panic(err)
	}
}
`))

// render fills in a program's imports and its calls of the factories.
func render(program *template.Template, factories []factory) ([]byte, error) {
	type call struct{ Code, ID string }
	var parts struct {
		Imports []string
		Calls   []call
	}
	names, taken := map[string]string{}, []string{"os", "cli", "main", "init", "byte", "nil", "panic"} // by the templates
	for _, f := range factories {
		if names[f.path] == "" {
			name := f.name
			for n := 2; slices.Contains(taken, name); n++ {
				name = f.name + strconv.Itoa(n)
			}
			names[f.path], taken = name, append(taken, name)
			if name == f.name && name == path.Base(f.path) {
				name = ""
			}
			parts.Imports = append(parts.Imports, fmt.Sprintf("%s %q", name, f.path))
		}
		parts.Calls = append(parts.Calls, call{names[f.path] + "." + f.function + "()", f.id})
	}
	var code bytes.Buffer
	if err := program.Execute(&code, parts); err != nil {
		return nil, err
	}
	return format.Source(code.Bytes())
}

// writeMain also completes go.mod. Tidying it fetches what the dependencies'
// tests need, so that is only for one that is kept.
func (w *workspace) writeMain(ctx context.Context, factories []factory, tidy bool) error {
	program, err := render(mainTemplate, factories)
	if err != nil {
		return err
	}
	if err := w.write("main.go", program); err != nil {
		return err
	}
	complete := []string{"list", "-mod=mod", "-buildvcs=false", "-deps", "."}
	if tidy {
		complete = []string{"mod", "tidy"}
	}
	if _, err := w.run(ctx, complete...); err != nil {
		return err
	}
	return w.holdVersion(ctx)
}
