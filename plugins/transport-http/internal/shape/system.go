package shape

import (
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Stats describes the answering node.
type Stats struct {
	ProcessID           uint32   `json:"process_id"`
	CPUUsage            float32  `json:"cpu_usage"`
	TotalCPUUsage       float32  `json:"total_cpu_usage"`
	MemoryUsage         Size     `json:"memory_usage"`
	TotalMemory         Size     `json:"total_memory"`
	AvailableMemory     Size     `json:"available_memory"`
	RunTime             uint64   `json:"run_time"`
	StartTime           uint64   `json:"start_time"`
	ReadBytes           Size     `json:"read_bytes"`
	WrittenBytes        Size     `json:"written_bytes"`
	MessagesSizeBytes   Size     `json:"messages_size_bytes"`
	StreamsCount        uint32   `json:"streams_count"`
	TopicsCount         uint32   `json:"topics_count"`
	PartitionsCount     uint32   `json:"partitions_count"`
	SegmentsCount       uint32   `json:"segments_count"`
	MessagesCount       uint64   `json:"messages_count"`
	ClientsCount        uint32   `json:"clients_count"`
	ConsumerGroupsCount uint32   `json:"consumer_groups_count"`
	Hostname            string   `json:"hostname"`
	OSName              string   `json:"os_name"`
	OSVersion           string   `json:"os_version"`
	KernelVersion       string   `json:"kernel_version"`
	ServerVersion       string   `json:"iggy_server_version"`
	ServerSemver        *uint32  `json:"iggy_server_semver"`
	CacheMetrics        struct{} `json:"cache_metrics"`
	ThreadsCount        uint32   `json:"threads_count"`
	FreeDiskSpace       Size     `json:"free_disk_space"`
	TotalDiskSpace      Size     `json:"total_disk_space"`
	OpenFilesCount      uint64   `json:"open_files_count"`
	OpenFilesLimit      uint64   `json:"open_files_limit"`
}

// StatsOf converts a reply.
func StatsOf(s *wire.Stats) Stats {
	return Stats{
		ProcessID: s.ProcessID, CPUUsage: s.ProcessCPU, TotalCPUUsage: s.TotalCPU,
		MemoryUsage: Size(s.ProcessMemory), TotalMemory: Size(s.TotalMemory), AvailableMemory: Size(s.AvailableMemory),
		RunTime: s.RunTime, StartTime: s.StartTime,
		ReadBytes: Size(s.ReadBytes), WrittenBytes: Size(s.WrittenBytes), MessagesSizeBytes: Size(s.MessageBytes),
		StreamsCount: s.Streams, TopicsCount: s.Topics, PartitionsCount: s.Partitions, SegmentsCount: s.Segments,
		MessagesCount: s.Messages, ClientsCount: s.Clients, ConsumerGroupsCount: s.Groups,
		Hostname: s.Hostname, OSName: s.OSName, OSVersion: s.OSVersion, KernelVersion: s.KernelVersion,
		ServerVersion: s.ServerVersion, ServerSemver: nullIf(s.ServerSemver, 0), ThreadsCount: s.Threads,
		FreeDiskSpace: Size(s.FreeDisk), TotalDiskSpace: Size(s.TotalDisk), OpenFilesCount: s.OpenFiles, OpenFilesLimit: s.OpenFilesLimit,
	}
}

// Client describes a connection of the binary protocol.
type Client struct {
	ClientID            uint32  `json:"client_id"`
	UserID              *uint32 `json:"user_id"`
	Address             string  `json:"address"`
	Transport           string  `json:"transport"`
	ConsumerGroupsCount uint32  `json:"consumer_groups_count"`
}

func clientOf(c *wire.Client) Client {
	return Client{c.ID, nullIf(c.UserID, wire.NoUser), c.Address, nameOf(c.Transport, 1, "TCP", "QUIC", "HTTP", "WebSocket"), c.GroupCount}
}

// ClientsOf converts a reply.
func ClientsOf(list *wire.ClientList) []Client { return convert(*list, clientOf) }

// ClientDetails describes a connection and its consumer groups.
type ClientDetails struct {
	Client
	ConsumerGroups []Membership `json:"consumer_groups"`
}

// Membership names a consumer group.
type Membership struct {
	Stream uint32 `json:"stream_id"`
	Topic  uint32 `json:"topic_id"`
	Group  uint32 `json:"group_id"`
}

// ClientDetailsOf converts a reply.
func ClientDetailsOf(c *wire.ClientDetails) ClientDetails {
	return ClientDetails{clientOf(&c.Client), convert(c.Groups, func(m *wire.Membership) Membership { return Membership(*m) })}
}

// Cluster lists the nodes.
type Cluster struct {
	Name  string `json:"name"`
	Nodes []Node `json:"nodes"`
}

// Node is one broker.
type Node struct {
	ReplicaID uint8     `json:"replica_id"`
	Name      string    `json:"name"`
	IP        string    `json:"ip"`
	Endpoints Endpoints `json:"endpoints"`
	Role      string    `json:"role" enum:"leader follower"`
	Status    string    `json:"status"`
}

// Endpoints are a node's ports, with 0 for a transport that it lacks.
type Endpoints struct {
	TCP       uint16 `json:"tcp"`
	QUIC      uint16 `json:"quic"`
	HTTP      uint16 `json:"http"`
	WebSocket uint16 `json:"websocket"`
}

// ClusterOf converts a reply.
func ClusterOf(c *wire.Cluster) Cluster {
	return Cluster{c.Name, convert(c.Nodes, func(n *wire.Node) Node {
		node := Node{
			ReplicaID: n.Replica, Name: n.Name, IP: n.Host, Endpoints: Endpoints{n.TCP, n.QUIC, n.HTTP, n.WebSocket},
			Role: "leader", Status: nameOf(n.Health, 0, "healthy", "starting", "stopping", "unreachable", "maintenance"),
		}
		if n.Follower {
			node.Role = "follower"
		}
		return node
	})}
}

// Snapshot asks for a diagnostic ZIP file.
type Snapshot struct {
	Compression string   `json:"compression" enum:"Stored Deflated Bzip2 Zstd Lzma Xz"`
	Types       []string `json:"snapshot_types" doc:"Of FilesystemOverview, ProcessList, ResourceUsage, Test, ServerLogs, ServerConfig and All."`
}

// Wire returns the request.
func (r *Snapshot) Wire() (*wire.Snapshot, error) {
	methods := []string{"Stored", "Deflated", "Bzip2", "Zstd", "Lzma", "Xz"}
	types := []string{"FilesystemOverview", "ProcessList", "ResourceUsage", "Test", "ServerLogs", "ServerConfig", "All"}
	snapshot := &wire.Snapshot{Compression: uint8(1 + slices.Index(methods, r.Compression))}
	for i, name := range r.Types {
		part := wire.SnapshotPart(1 + slices.Index(types, name))
		if part == 0 {
			return nil, notOneOf(fmt.Sprintf("snapshot_types[%d]", i), name, types)
		} else if !slices.Contains(snapshot.Parts, part) {
			snapshot.Parts = append(snapshot.Parts, part)
		}
	}
	if slices.Contains(r.Types, "All") {
		snapshot.Parts = []wire.SnapshotPart{wire.SnapshotAll}
	}
	return snapshot, nil
}
