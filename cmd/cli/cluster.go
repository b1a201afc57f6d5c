package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func clusterCommand(factories []module.Factory) *cobra.Command {
	add := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a node, and spread replicas onto it",
		Long: `Add a node. Start it, before or after, with an empty data directory and a
configuration that lists it. Replicas move to it once it has copied the catalog.`,
		Example: `  galgo cluster add d --host 10.0.0.4 --ports peer=9090,tcp=8090,http=3000 --wait
  galgo cluster add d    # if the node that is asked has d in its roster`,
		Args: kit.Arguments("NAME"),
	}
	remove := &cobra.Command{
		Use:     "remove NAME",
		Short:   "Move a node's replicas to the others, and remove it",
		Long:    "Remove a node, up or down. It serves until its replicas have moved; stop it after that.",
		Example: "  galgo cluster remove d --wait",
		Args:    kit.Arguments("NAME"),
	}
	replace := &cobra.Command{
		Use:   "replace OLD NEW",
		Short: "Add a node that takes the replicas of another, and remove that",
		Long: `Replace a node, up or down, with one of another name. A node that keeps its
name needs no command: start it with an empty data directory.`,
		Example: "  galgo cluster replace c d --host 10.0.0.4 --ports peer=9090,tcp=8090 --wait",
		Args:    kit.Arguments("OLD", "NEW"),
	}
	return kit.Group("cluster", "Show and change a cluster's nodes", trialCommand(factories), clusterStatusCommand(factories),
		changingCluster(add, factories, true, false), changingCluster(remove, factories, false, true), changingCluster(replace, factories, true, true))
}

func explainNoCluster(err error) error {
	if errors.Is(err, wire.StatusFeatureUnavailable) {
		return errors.New("the broker there is a single node: its configuration has no cluster block")
	}
	return err
}

func clusterStatusCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the nodes, with their versions, leaders, lag and problems",
		Example: `  galgo cluster status
  galgo cluster status --json --addr 10.0.0.1:8090`,
		Args: kit.Arguments(),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	connection := kit.AddConnection(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A login would need a majority, and this does not.
		var status wire.ClusterStatus
		var answer error
		broker, err := connection.OpenWith(cmd.Context(), func(broker *client.Client) error {
			status, answer = broker.ClusterStatus(cmd.Context())
			return answer
		})
		if errors.Is(answer, wire.StatusFeatureUnavailable) {
			return explainNoCluster(answer)
		} else if err != nil {
			return err
		}
		defer broker.Close()
		if !*asJSON {
			return printCluster(cmd.OutOrStdout(), status)
		}
		return kit.PrintJSON(cmd.OutOrStdout(), status)
	}
	return cmd
}

func printCluster(out io.Writer, status wire.ClusterStatus) error {
	table, problems := kit.NewTable(out), status.Problems
	table.Row("cluster", status.ID)
	table.Row("feature level", status.Level)
	table.Row("partitions", fmt.Sprintf("%d (%d without a leader, %d under-replicated, %d moving)", status.Partitions, status.Leaderless, status.UnderReplicated, status.Moving))
	table.Row("greatest lag", kit.Count(status.Behind, "record"))
	table.Row()
	table.Row("NODE", "HOST", "STATE", "VERSION", "LEVELS", "CATALOG", "REPLICAS", "LEADS")
	for _, node := range status.Nodes {
		state, version, levels, catalog := "up", "-", "-", "current"
		switch {
		case !node.Up:
			state, catalog = "down", "-"
		case node.Name == status.Leader:
			catalog = "leader"
		case node.CatalogLag > 0:
			catalog = fmt.Sprint(node.CatalogLag, " behind")
		}
		if node.Stage != "active" {
			state += ", " + node.Stage
		}
		if node.Version != "" {
			version, levels = node.Version, fmt.Sprintf("%d-%d", node.MinLevel, node.MaxLevel)
		}
		table.Row(node.Name, node.Host, state, version, levels, catalog, node.Replicas, node.Leads)
		for _, problem := range node.Problems {
			problems = append(problems, "node "+node.Name+": "+problem)
		}
	}
	for _, problem := range problems {
		table.Row("problem: " + problem)
	}
	return table.Flush()
}

// changingCluster completes a command whose first argument is the node that it
// removes, and whose last is the one that it adds.
func changingCluster(cmd *cobra.Command, factories []module.Factory, adds, removes bool) *cobra.Command {
	var added wire.NodeAddress
	var ports map[string]int
	if adds {
		cmd.Flags().StringVar(&added.Host, "host", "", "other nodes reach the new one at `HOST`")
		cmd.Flags().StringVar(&added.Advertise, "advertise", "", "clients reach it at `HOST`, if that is another")
		cmd.Flags().StringToIntVar(&ports, "ports", nil, "its ports, as `NAME=PORT,...`, as in its block of the roster")
	}
	var consent *kit.Consent
	if removes {
		consent = kit.AddYes(cmd)
	}
	wait := cmd.Flags().Bool("wait", false, "return only once the replicas have moved")
	connection := kit.AddConnection(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var change wire.ClusterChange
		if slices.Contains(args, "") {
			return kit.Usagef("the name of a node cannot be empty")
		}
		if removes {
			change.Remove = args[0]
		}
		if adds {
			added.Name, added.Ports, change.Add = args[len(args)-1], map[string]uint16{}, &added
		}
		for name, port := range ports {
			if port < 1 || port > math.MaxUint16 {
				return kit.Usagef("--ports %s=%d: a port is 1 to 65535", name, port)
			}
			added.Ports[name] = uint16(port)
		}
		broker, err := connection.Open(cmd.Context())
		if err != nil {
			return err
		}
		defer broker.Close()
		if removes {
			if err := consent.Confirm(cmd.Context(), "remove node %s from the cluster at %s, and move its replicas", change.Remove, connection.Where()); err != nil {
				return err
			}
		}
		if err := broker.ChangeCluster(cmd.Context(), change); err != nil {
			return explainNoCluster(err)
		}
		if !*wait {
			cmd.PrintErrln("begun; `galgo cluster status` shows how far it is")
			return nil
		}
		return awaitChange(cmd.Context(), broker, change, func(step string) { cmd.PrintErrln(step) })
	}
	return cmd
}

func awaitChange(ctx context.Context, broker *client.Client, change wire.ClusterChange, say func(string)) error {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for said := ""; ; {
		status, err := broker.ClusterStatus(ctx)
		if err != nil {
			return fmt.Errorf("the change goes on, but cannot be followed: %w", err)
		}
		step, err := stepOf(change, status)
		switch {
		case err != nil:
			return err
		case step == "":
			say("done")
			return nil
		case step != said:
			say(step)
			said = step
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// stepOf says what a change waits for, and is empty once it is done.
func stepOf(change wire.ClusterChange, status wire.ClusterStatus) (string, error) {
	stages := map[string]string{}
	for _, node := range status.Nodes {
		stages[node.Name] = node.Stage
	}
	switch {
	case change.Add != nil && stages[change.Add.Name] == "":
		return "", fmt.Errorf("%s was removed meanwhile", change.Add.Name)
	case change.Add != nil && stages[change.Add.Name] == "joining":
		return "waiting for " + change.Add.Name + " to start and copy the catalog", nil
	case status.Moving > 0:
		return fmt.Sprint("partitions still to move: ", status.Moving), nil
	case stages[change.Remove] != "":
		return "waiting for " + change.Remove + " to leave the catalog", nil
	}
	return "", nil
}
