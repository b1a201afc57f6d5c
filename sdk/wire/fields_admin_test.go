package wire_test

import "github.com/galgo-mq/galgo/sdk/wire"

// This file is fields_test.go for updates, groups, users and the node.

func wantedAdminRequest(v vector, f field) wire.Body {
	options := each(f.at("options"), option)
	switch v.Code {
	case wire.CommandSnapshot:
		return &wire.Snapshot{Compression: f.u8("compression"), Parts: each(f.at("snapshot_types"), as[wire.SnapshotPart])}
	case wire.CommandDescribeOptions:
		return new(wire.Scope(f.u8("scope")))
	case wire.CommandGetClient:
		return &wire.ClientRef{ID: f.u32("client_id")}
	case wire.CommandUpdate:
		target := f.at("target")
		return &wire.Update{
			Scope: wire.Scope(target.u8("scope")), Reset: each(f.at("reset"), as[string]), Set: options,
			Stream: identifier(target.at("stream_id")), Topic: identifier(target.at("topic_id")), User: identifier(target.at("user_id")),
		}
	case wire.CommandUpdateStream:
		return &wire.UpdateStream{Stream: identifier(f.at("stream_id")), Name: f.text("name"), Options: options}
	case wire.CommandUpdateTopic:
		return &wire.UpdateTopic{TopicRef: topicRef(f), Name: f.text("name"), Options: options}
	case wire.CommandCreatePartitions, wire.CommandDeletePartitions:
		return &wire.Resize{TopicRef: topicRef(f), Count: f.u32("partitions_count")}
	case wire.CommandDeleteSegments:
		return &wire.DeleteSegments{PartitionRef: partitionRef(f), Count: f.u32("segments_count")}

	case wire.CommandListGroups:
		return new(topicRef(f))
	case wire.CommandCreateGroup:
		return &wire.CreateGroup{TopicRef: topicRef(f), Name: f.text("name")}
	case wire.CommandGetGroup, wire.CommandDeleteGroup, wire.CommandJoinGroup, wire.CommandLeaveGroup, wire.CommandSyncGroup:
		return &wire.GroupRef{TopicRef: topicRef(f), Group: identifier(f.at("group_id"))}

	case wire.CommandGetUser, wire.CommandDeleteUser:
		return new(userRef(f))
	case wire.CommandCreateUser:
		return &wire.CreateUser{
			Name: f.text("username"), Password: f.text("password"), Status: wire.UserStatus(f.u8("status")),
			Permissions: permissions(f), Options: options,
		}
	case wire.CommandUpdateUser:
		return &wire.UpdateUser{UserRef: userRef(f), Name: f.text("username"), Status: wire.UserStatus(f.u8("status")), Options: options}
	case wire.CommandUpdatePermissions:
		return &wire.UpdatePermissions{UserRef: userRef(f), Permissions: permissions(f)}
	case wire.CommandChangePassword:
		return &wire.ChangePassword{UserRef: userRef(f), Current: f.text("current_password"), New: f.text("new_password")}
	case wire.CommandCreateToken:
		return &wire.CreateToken{Name: f.text("name"), LifetimeMicros: f.u64("expiry")}
	case wire.CommandDeleteToken:
		return &wire.TokenRef{Name: f.text("name")}
	}
	return nil
}

func wantedAdminReply(v vector, f field) wire.Body {
	switch v.Code {
	case wire.CommandStats:
		return stats(f)
	case wire.CommandDescribeOptions:
		return new(wire.OptionSpecs(each(f.at("entries"), optionSpec)))
	case wire.CommandGetMe, wire.CommandGetClient:
		return &wire.ClientDetails{Client: client(f.at("client")), Groups: each(f.at("consumer_groups"), membership)}
	case wire.CommandListClients:
		return new(wire.ClientList(each(f.at("clients"), client)))

	case wire.CommandGetGroup, wire.CommandCreateGroup:
		return &wire.GroupDetails{Group: group(f.at("group")), Members: each(f.at("members"), member)}
	case wire.CommandListGroups:
		return new(wire.GroupList(each(f.at("groups"), group)))
	case wire.CommandSyncGroup:
		return &wire.Assignment{Generation: f.u64("generation"), Partitions: each(f.at("partitions"), as[uint32])}

	case wire.CommandGetUser, wire.CommandCreateUser:
		return &wire.UserDetails{User: user(f.at("user")), Permissions: permissions(f)}
	case wire.CommandListUsers:
		return new(wire.UserList(each(f.at("users"), user)))
	case wire.CommandCreateToken:
		return &wire.TokenSecret{Secret: f.text("token")}
	case wire.CommandListTokens:
		return new(wire.TokenList(each(f.at("tokens"), token)))
	}
	return nil
}

func stats(f field) *wire.Stats {
	return &wire.Stats{
		ProcessID: f.u32("process_id"), ProcessCPU: as[float32](f.at("cpu_usage")), TotalCPU: as[float32](f.at("total_cpu_usage")),
		ProcessMemory: f.u64("memory_usage"), TotalMemory: f.u64("total_memory"), AvailableMemory: f.u64("available_memory"),
		RunTime: f.u64("run_time"), StartTime: f.u64("start_time"),
		ReadBytes: f.u64("read_bytes"), WrittenBytes: f.u64("written_bytes"), MessageBytes: f.u64("messages_size_bytes"),
		Streams: f.u32("streams_count"), Topics: f.u32("topics_count"), Partitions: f.u32("partitions_count"), Segments: f.u32("segments_count"),
		Messages: f.u64("messages_count"), Clients: f.u32("clients_count"), Groups: f.u32("consumer_groups_count"),
		Hostname: f.text("hostname"), OSName: f.text("os_name"), OSVersion: f.text("os_version"), KernelVersion: f.text("kernel_version"),
		ServerVersion: f.text("iggy_server_version"), ServerSemver: f.u32("iggy_server_semver"),
		Threads: f.u32("threads_count"), FreeDisk: f.u64("free_disk_space"), TotalDisk: f.u64("total_disk_space"),
		OpenFiles: f.u64("open_files_count"), OpenFilesLimit: f.u64("open_files_limit"),
	}
}

func optionSpec(f field) wire.OptionSpec {
	return wire.OptionSpec{
		Key: f.text("key"), Kind: wire.ValueKind(f.u8("kind")), Flags: wire.OptionFlags(f.u8("flags")),
		Default: append(f.hex("default_hex"), f.hex("default_value")...), Description: f.text("description"),
	}
}

func client(f field) wire.Client {
	return wire.Client{
		ID: f.u32("client_id"), UserID: f.u32("user_id"), Transport: f.u8("transport"),
		Address: f.text("address"), GroupCount: f.u32("consumer_groups_count"),
	}
}

func membership(f field) wire.Membership {
	return wire.Membership{Stream: f.u32("stream_id"), Topic: f.u32("topic_id"), Group: f.u32("group_id")}
}

func group(f field) wire.Group {
	return wire.Group{ID: f.u32("id"), PartitionCount: f.u32("partitions_count"), MemberCount: f.u32("members_count"), Name: f.text("name")}
}

func member(f field) wire.Member {
	return wire.Member{ID: f.u32("id"), Partitions: each(f.at("partitions"), as[uint32])}
}

func userRef(f field) wire.UserRef { return wire.UserRef{User: identifier(f.at("user_id"))} }

func user(f field) wire.User {
	return wire.User{
		ID: f.u32("id"), CreatedAt: f.u64("created_at"), Status: wire.UserStatus(f.u8("status")), Name: f.text("username"),
		Options: each(f.at("options"), option), Derived: each(f.at("derived_options"), option),
	}
}

func token(f field) wire.Token {
	return wire.Token{Name: f.text("name"), ExpiresAt: f.u64("expiry_at")}
}

func permissions(f field) *wire.Permissions {
	if f = f.at("permissions"); f == nil {
		return nil
	}
	topic := func(f field) wire.TopicPermissions {
		return wire.TopicPermissions{ID: f.u32("topic_id"), Rights: rights(f)}
	}
	stream := func(f field) wire.StreamPermissions {
		return wire.StreamPermissions{ID: f.u32("stream_id"), Rights: rights(f), Topics: each(f.at("topics"), topic)}
	}
	return &wire.Permissions{Global: rights(f.at("global")), Streams: each(f.at("streams"), stream)}
}

func rights(f field) (held wire.Rights) {
	for name, right := range map[string]wire.Rights{
		"manage_servers": wire.ManageServers, "read_servers": wire.ReadServers,
		"manage_users": wire.ManageUsers, "read_users": wire.ReadUsers,
		"manage_streams": wire.ManageStreams, "manage_stream": wire.ManageStreams,
		"read_streams": wire.ReadStreams, "read_stream": wire.ReadStreams,
		"manage_topics": wire.ManageTopics, "manage_topic": wire.ManageTopics,
		"read_topics": wire.ReadTopics, "read_topic": wire.ReadTopics,
		"poll_messages": wire.PollMessages, "send_messages": wire.SendMessages,
	} {
		if f.bool(name) {
			held |= right
		}
	}
	return held
}
