// The parts of the HTTP API's replies that the console reads.

/** @typedef {number | string} Whole A whole number, as a string if it has 16 digits or more. */
/** @typedef {`${number} B`} Size */

/** @typedef {{ access_token: { token: string, expiry: number } }} Identity */
/** @typedef {{ username: string, permissions: { streams: Record<string, { topics: Record<string, object> | null }> | null } | null }} User */

/** @typedef {{ id: number, name: string, topics_count: number }} Stream */

/**
 * @typedef {object} Topic
 * @property {number} id
 * @property {string} name
 * @property {Whole} created_at
 * @property {Size} size
 * @property {Whole} messages_count
 * @property {number} partitions_count
 * @property {Record<string, { value: string, explicit: boolean }>} options
 */

/**
 * @typedef {object} Partition
 * @property {number} id
 * @property {number} segments_count
 * @property {Whole} current_offset
 * @property {Whole} messages_count
 * @property {Size} size
 * @property {{ incarnation: Whole }} context
 * @property {number[]} members
 * @property {number[]} in_sync_members
 */

/** @typedef {Topic & { partitions: Partition[] }} TopicDetails */
/** @typedef {{ key: string, description: string }} OptionSpec */

/** @typedef {{ id: number, name: string, members_count: number }} Group */
/** @typedef {{ partition: number, start: Whole, end: Whole, next: Whole, lag: Whole, member?: number }} PartitionLag */
/** @typedef {{ partitions: PartitionLag[] }} Lag */

/** @typedef {{ kind: string, value: string }} HeaderField */

/**
 * @typedef {object} StoredMessage
 * @property {{ id: Whole, offset: Whole, timestamp: Whole, payload_length: number }} header
 * @property {string} payload
 * @property {{ key: HeaderField, value: HeaderField }[] | string} user_headers
 */

/** @typedef {{ partition_id: number, current_offset: Whole, messages: StoredMessage[] }} Polled */

/** @typedef {{ id: string, listening?: string[], problem?: string, process?: { state: string, pid?: number, restarts: number } }} Module */

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {string} started_at
 * @property {number} streams
 * @property {number} topics
 * @property {number} partitions
 * @property {number} sessions
 * @property {number} connections
 * @property {Module[]} modules
 * @property {string[]} problems
 * @property {Record<string, Whole>} metrics
 */

/**
 * @typedef {object} Stats
 * @property {string} hostname
 * @property {string} os_name
 * @property {string} kernel_version
 * @property {string} iggy_server_version
 * @property {Whole} run_time
 * @property {number} cpu_usage
 * @property {Size} memory_usage
 * @property {Size} total_memory
 * @property {Size} free_disk_space
 * @property {Size} total_disk_space
 * @property {Whole} open_files_count
 * @property {Whole} open_files_limit
 */

/** @typedef {{ replica_id: number, name: string, ip: string, role: string, status: string, endpoints: Record<string, number> }} BrokerNode */
/** @typedef {{ name: string, nodes: BrokerNode[] }} Cluster */
/** @typedef {{ name: string, stage: string, up: boolean, version: string, replicas: number, leads: number, catalog_lag: Whole, problems: string[] }} Member */
/** @typedef {{ nodes: Member[], partitions: number, leaderless: number, under_replicated: number, moving: number, problems: string[] }} ClusterStatus */

export {};
