package api

import (
	"net/http"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	streamPath = "/streams/{stream}"
	topicPath  = streamPath + "/topics/{topic}"
)

func monitoringRoutes() []route { return append(probes(), metrics(public)) }

func probes() []route {
	return []route{
		on("GET /healthz", "Check that the process answers", bare(healthy), public),
		on("GET /readyz", "Check that the node can serve; a 503 names what is not ready", bare(ready), public),
	}
}

func metrics(options ...func(*route)) route {
	return on("GET /metrics", "Get the node's metrics in Prometheus's text format", bare(getMetrics), options...)
}

// allRoutes has the busiest first, and a fixed word before a wildcard in the same place.
func allRoutes() []route {
	return append([]route{
		on("POST "+topicPath+"/messages", "Send messages to one partition", withQuery(send), status(http.StatusCreated), describeSend),
		on("GET "+topicPath+"/messages", "Read messages", withQuery(poll)),
		on("GET "+topicPath+"/messages/deferred", "Wait for messages", withQuery(longPoll)),
		on("POST "+topicPath+"/messages/deferred", "Wait for messages, with auto_commit", withQuery(longPoll)),
		on("GET "+topicPath+"/consumer-offsets", "Get a stored offset", withQuery(getOffset)),
		on("PUT "+topicPath+"/consumer-offsets", "Store an offset", withBody(storeOffset)),
		on("DELETE "+topicPath+"/consumer-offsets/{consumer}", "Delete a stored offset", withQuery(deleteOffset)),

		on("GET /streams", "List streams", bare(listStreams)),
		on("POST /streams", "Create a stream", withBody(createStream)),
		on("GET "+streamPath, "Get a stream", bare(getStream)),
		on("PUT "+streamPath, "Update a stream", withBody(updateStream)),
		on("DELETE "+streamPath, "Delete a stream", onStream(wire.CommandDeleteStream)),
		on("DELETE "+streamPath+"/purge", "Empty every topic of a stream", onStream(wire.CommandPurgeStream)),

		on("GET "+streamPath+"/topics", "List topics", bare(listTopics)),
		on("POST "+streamPath+"/topics", "Create a topic", withBody(createTopic)),
		on("GET "+topicPath, "Get a topic", bare(getTopic)),
		on("PUT "+topicPath, "Update a topic", withBody(updateTopic)),
		on("DELETE "+topicPath, "Delete a topic", onTopic(wire.CommandDeleteTopic)),
		on("DELETE "+topicPath+"/purge", "Empty a topic", onTopic(wire.CommandPurgeTopic)),
		on("POST "+topicPath+"/partitions", "Add partitions", withBody(resize(wire.CommandCreatePartitions)), status(http.StatusOK)),
		on("DELETE "+topicPath+"/partitions", "Remove the highest partitions", withQuery(resize(wire.CommandDeletePartitions))),
		on("DELETE "+topicPath+"/partitions/{partition}", "Delete a partition's oldest segments", withQuery(deleteSegments)),

		on("GET "+topicPath+"/consumer-groups", "List consumer groups", bare(listGroups)),
		on("POST "+topicPath+"/consumer-groups", "Create a consumer group", withBody(createGroup)),
		on("GET "+topicPath+"/consumer-groups/{group}", "Get a consumer group", bare(getGroup)),
		on("GET "+topicPath+"/consumer-groups/{group}/lag", "Get a consumer group's place in each partition", bare(getLag)),
		on("DELETE "+topicPath+"/consumer-groups/{group}", "Delete a consumer group", bare(deleteGroup)),

		on("POST /users/login", "Log in with a password", withBody(login), public),
		on("POST /personal-access-tokens/login", "Log in with a personal access token", withBody(loginWithToken), public),
		on("POST /users/refresh-token", "Get a new token for one that is still valid", withBody(refresh), public),
		on("DELETE /users/logout", "Revoke the token of this request", bare(logout)),

		on("GET /users", "List users", bare(listUsers)),
		on("POST /users", "Create a user", withBody(createUser)),
		on("GET /users/me", "Get the caller", bare(getMe)),
		on("GET /users/{user}", "Get a user", bare(getUser)),
		on("PUT /users/{user}", "Update a user", withBody(updateUser)),
		on("DELETE /users/{user}", "Delete a user", bare(deleteUser)),
		on("PUT /users/{user}/permissions", "Replace a user's permissions", withBody(setPermissions)),
		on("PUT /users/{user}/password", "Change a user's password", withBody(changePassword)),
		on("GET /personal-access-tokens", "List the caller's personal access tokens", bare(listTokens)),
		on("POST /personal-access-tokens", "Create a personal access token", withBody(createToken)),
		on("DELETE /personal-access-tokens/{name}", "Delete a personal access token", bare(deleteToken)),

		on("GET /ping", "Get the text pong", bare(ping), public),
		on("GET /openapi.json", "Get this document", bare(describeAPI), public, gives(jsonType)),
		on("GET /stats", "Get the node's figures", bare(getStats)),
		on("GET /status", "Get the node's modules, problems and metrics", bare(getStatus)),
		on("GET /clients", "List connections of the binary protocol", bare(listClients)),
		on("GET /clients/{client}", "Get a connection", bare(getClient)),
		on("GET /cluster/metadata", "List the nodes", bare(getCluster)),
		on("GET /cluster/status", "Get the state of a cluster's nodes and partitions", bare(getClusterStatus)),
		on("GET /options/{scope}", "Describe the options of a topic, a stream or a user", bare(describeOptions)),
		on("POST /snapshot", "Get a diagnostic archive", withBody(snapshot), gives(zipType)),
		on("GET /metadata/changes", "Not offered: always refused with error 5", bare(metadataChanges)),
		on("GET "+profilePath, "Take a profile of the process, for `go tool pprof`", withQuery(getProfile), gives(bytesType)),
		metrics(),
	}, probes()...)
}
