// Package monitoring_test holds the docs, the dashboard and the alert rules to
// the metrics of a real cluster.
package monitoring_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/plugins/tiering"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	root    = "../../"
	example = root + "examples/monitoring/"
	// The topic has a message in each partition, and a group that has read none.
	partitions = 6
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func startCluster(t *testing.T) *clustertest.Cluster {
	c, archive := clustertest.New(t, "a", "b", "c"), t.TempDir()
	c.Factories = append(c.Factories, tiering.Dir(), httpapi.Factory())
	c.Configure = func(settings *config.Config) {
		monitoring := httpapi.Factory().Defaults().(*httpapi.Config)
		monitoring.MonitoringOnly = true
		settings.Modules = append(settings.Modules,
			config.Module{Kind: module.KindTransport, Name: "http", Settings: monitoring},
			config.Module{Kind: module.KindTiering, Name: "dir", Settings: &tiering.DirConfig{Path: archive}, Tiering: &config.Tiering{}})
	}
	c.Start("a", "b", "c")
	admin, ctx := c.Client("a"), t.Context()
	_, err := admin.CreateStream(ctx, "shop")
	check(t, err)
	_, err = admin.CreateTopic(ctx, "shop", "orders", partitions, nil)
	check(t, err)
	_, err = admin.CreateGroup(ctx, "shop", "orders", "billing")
	check(t, err)
	for partition := range uint32(partitions) {
		var batch client.Batch
		check(t, batch.Append(client.Record{Payload: []byte("order")}))
		_, err = admin.Partition("shop", "orders", partition).Send(ctx, &batch)
		check(t, err)
	}
	return c
}

func scrape(t *testing.T, c *clustertest.Cluster, node string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+c.Addr(node, "http")+"/metrics", nil)
	check(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return string(text)
}

// family is one metric of some scrapes.
type family struct {
	histogram bool
	sum       float64
	// labels has each label's values.
	labels map[string][]string
}

func gather(t *testing.T, c *clustertest.Cluster) map[string]*family {
	all := map[string]*family{}
	for _, node := range c.Running() {
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(scrape(t, c, node)))
		check(t, err)
		for name, parsed := range families {
			if all[name] == nil {
				all[name] = &family{labels: map[string][]string{}}
			}
			for _, metric := range parsed.GetMetric() {
				f := all[name]
				f.histogram, f.sum = metric.GetHistogram() != nil, f.sum+metric.GetGauge().GetValue()+metric.GetCounter().GetValue()
				for _, label := range metric.GetLabel() {
					f.labels[label.GetName()] = append(f.labels[label.GetName()], label.GetValue())
				}
			}
		}
	}
	return all
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal([]byte(read(t, example+"dashboard.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

var (
	selector = regexp.MustCompile(`\b((?:galgo|process|go)_[a-z0-9_]*[a-z0-9])\b(?:\{([^}]*)\})?`)
	matcher  = regexp.MustCompile(`(\w+)(?:[=!]~?"([^"]*)")?`)
	suffix   = regexp.MustCompile(`_(bucket|count|sum)$`)
)

// missing returns the metrics, labels and label values that text names and the families lack.
func missing(text string, families map[string]*family) (lacked []string) {
	for _, found := range selector.FindAllStringSubmatch(text, -1) {
		name := found[1]
		f := families[name]
		if whole := families[suffix.ReplaceAllString(name, "")]; f == nil && whole != nil && whole.histogram {
			f = whole
		}
		if f == nil {
			if runtime.GOOS == "linux" || !strings.HasPrefix(name, "process_") {
				lacked = append(lacked, name)
			}
			continue
		}
		for _, label := range matcher.FindAllStringSubmatch(found[2], -1) {
			values, known := f.labels[label[1]]
			for value := range strings.SplitSeq(label[2], "|") {
				known = known && (value == "" || slices.Contains(values, value))
			}
			if !known && !slices.Contains([]string{"job", "instance", "le"}, label[1]) {
				lacked = append(lacked, name+"{"+label[0]+"}")
			}
		}
	}
	return lacked
}

func TestMetricsOfACluster(t *testing.T) {
	c := startCluster(t)
	var families map[string]*family
	// While a lead moves, a partition may be counted twice or not at all.
	c.Await("the nodes' figures to add up to the topic's", func() bool {
		families = gather(t, c)
		return !slices.ContainsFunc([]string{"galgo_group_lag_messages", "galgo_topic_messages", "galgo_messages_stored_total"},
			func(name string) bool { return families[name].sum != partitions })
	})

	t.Run("all that are named exist", func(t *testing.T) {
		pages, err := filepath.Glob(root + "docs/*.md")
		check(t, err)
		texts := map[string]string{"the dashboard's queries": strings.Join(dashboardQueries(t), "\n")}
		for _, path := range append(pages, root+"README.md", example+"alerts.yml") {
			texts[path] = read(t, path)
		}
		for source, text := range texts {
			if lacked := missing(text, families); len(lacked) > 0 {
				t.Errorf("%s: no broker has %q", source, lacked)
			}
		}
	})
	t.Run("a misspelling is found", func(t *testing.T) {
		const text = `galgo_redy galgo_ready_count galgo_topic_messages{stream,name} galgo_limits_hit_total{limit=~"frame|fame"}`
		if lacked := missing(text, families); len(lacked) != 4 {
			t.Errorf("found only %q", lacked)
		}
	})
	// OpenMetrics names a counter's family without its suffix.
	t.Run("none is another with a suffix", func(t *testing.T) {
		reserved := regexp.MustCompile(`_(total|created|info|bucket|count|sum)$`)
		for name := range families {
			if stem := reserved.ReplaceAllString(name, ""); strings.HasPrefix(name, "galgo_") && stem != name && families[stem] != nil {
				t.Errorf("%s clashes with %s", name, stem)
			}
		}
	})
	t.Run("all that exist are documented", func(t *testing.T) {
		page := read(t, root+"docs/metrics.md")
		for name := range families {
			if strings.HasPrefix(name, "galgo_") && !regexp.MustCompile("`"+name+"[`{]").MatchString(page) {
				t.Errorf("docs/metrics.md lacks %s", name)
			}
		}
	})
}

func TestEveryAlertHasAdviceAndATest(t *testing.T) {
	page, tests := read(t, root+"docs/operations.md"), read(t, example+"alerts_test.yml")
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, example+"alerts.yml"), -1)
	if len(alerts) == 0 {
		t.Fatal("there are no alerts")
	}
	for _, alert := range alerts {
		if !strings.Contains(page, "`"+alert[1]+"`") || !strings.Contains(tests, `"`+alert[1]+`"`) {
			t.Errorf("docs/operations.md or alerts_test.yml lacks %s", alert[1])
		}
	}
}
