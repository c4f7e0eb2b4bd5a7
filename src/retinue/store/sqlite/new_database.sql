-- Generated: see store/migrations/__init__.py.
BEGIN TRANSACTION;
CREATE TABLE agent_access (
	name TEXT NOT NULL,
	born DOUBLE NOT NULL,
	shared_with TEXT NOT NULL,
	PRIMARY KEY (name)
);
CREATE TABLE agent_versions (
	name TEXT NOT NULL,
	version INTEGER NOT NULL,
	author TEXT NOT NULL,
	definition TEXT NOT NULL,
	request_key TEXT,
	created_at DOUBLE NOT NULL,
	PRIMARY KEY (name, version)
);
CREATE TABLE attachments (
	root_id TEXT NOT NULL,
	file_id TEXT NOT NULL,
	PRIMARY KEY (root_id, file_id)
);
CREATE TABLE audit (
	id TEXT NOT NULL,
	time DOUBLE NOT NULL,
	actor TEXT NOT NULL,
	area TEXT NOT NULL,
	action TEXT NOT NULL,
	target TEXT NOT NULL,
	outcome TEXT NOT NULL,
	details TEXT NOT NULL,
	address TEXT,
	via TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE calls (
	root_id TEXT NOT NULL,
	id TEXT NOT NULL,
	task_id TEXT NOT NULL,
	status TEXT NOT NULL,
	seq BIGINT NOT NULL,
	expires_at DOUBLE, user_name TEXT, for_client BOOLEAN, approvers TEXT, place TEXT,
	PRIMARY KEY (root_id, id)
)
 WITHOUT ROWID

;
CREATE TABLE completions (
	root_id TEXT NOT NULL,
	key_digest TEXT,
	body_digest TEXT,
	try_number INTEGER,
	conversation TEXT,
	messages_digest TEXT,
	answer_digest TEXT,
	created_at DOUBLE NOT NULL,
	PRIMARY KEY (root_id)
);
CREATE TABLE dispatch_agents (
	id TEXT NOT NULL,
	due_at DOUBLE,
	seq BIGINT,
	digest TEXT,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_alerts (
	number BIGINT NOT NULL,
	fingerprint TEXT,
	status TEXT,
	investigation_id TEXT,
	incident_number BIGINT,
	updated_at DOUBLE,
	severity TEXT,
	acknowledged BIGINT,
	starts_at DOUBLE,
	created_at DOUBLE,
	text TEXT,
	open_fingerprint TEXT,
	data TEXT NOT NULL, name TEXT, due_at DOUBLE, silenced BIGINT,
	PRIMARY KEY (number)
);
CREATE TABLE dispatch_asks (
	id TEXT NOT NULL,
	seq BIGINT,
	addressee TEXT,
	from_agent_id TEXT,
	due_at DOUBLE,
	status TEXT,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_commits (
	seq BIGINT NOT NULL,
	due_at DOUBLE,
	data TEXT NOT NULL,
	PRIMARY KEY (seq)
);
CREATE TABLE dispatch_counters (
	id TEXT NOT NULL,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "dispatch_counters" VALUES('all','{}');
CREATE TABLE dispatch_errands (
	id TEXT NOT NULL,
	session_id TEXT,
	seq BIGINT,
	about TEXT,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_events (
	seq BIGINT NOT NULL,
	recipient TEXT,
	about TEXT,
	due_at DOUBLE,
	data TEXT NOT NULL,
	PRIMARY KEY (seq)
);
CREATE TABLE dispatch_incidents (
	number BIGINT NOT NULL,
	status TEXT,
	due_at DOUBLE,
	data TEXT NOT NULL,
	PRIMARY KEY (number)
);
CREATE TABLE dispatch_investigations (
	id TEXT NOT NULL,
	seq BIGINT,
	status TEXT,
	agent_id TEXT,
	holder TEXT,
	correlation_key TEXT,
	chat_id TEXT,
	due_at DOUBLE,
	data TEXT NOT NULL, state TEXT, text TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_memories (
	id TEXT NOT NULL,
	seq BIGINT,
	hash TEXT,
	due_at DOUBLE,
	memory_type TEXT,
	agent_id TEXT,
	investigation_id TEXT,
	text TEXT,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_notes (
	id TEXT NOT NULL,
	seq BIGINT,
	is_selective BIGINT,
	due_at DOUBLE,
	kind TEXT,
	author_type TEXT,
	tag_list TEXT,
	text TEXT,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_notices (
	id TEXT NOT NULL,
	due_at DOUBLE,
	seq BIGINT,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_posts (
	id TEXT NOT NULL,
	thread TEXT,
	seq BIGINT,
	data TEXT NOT NULL, waits_in TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_queue (
	seq BIGINT NOT NULL,
	lane TEXT,
	rank DOUBLE,
	investigation_id TEXT,
	data TEXT NOT NULL,
	PRIMARY KEY (seq)
);
CREATE TABLE dispatch_receipts (
	id TEXT NOT NULL,
	due_at DOUBLE,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_seats (
	id TEXT NOT NULL,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_tasks (
	id TEXT NOT NULL,
	incident_number BIGINT,
	seq BIGINT,
	status TEXT,
	due_at DOUBLE,
	assignee_role TEXT,
	agent_id TEXT,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE dispatch_timeline (
	seq BIGINT NOT NULL,
	incident_number BIGINT,
	event_type TEXT,
	data TEXT NOT NULL,
	PRIMARY KEY (seq)
);
CREATE TABLE dispatch_webhook_tokens (
	id TEXT NOT NULL,
	seq BIGINT,
	digest TEXT,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE documents (
	kind TEXT NOT NULL,
	holder TEXT NOT NULL,
	name TEXT NOT NULL,
	sealed TEXT NOT NULL,
	PRIMARY KEY (kind, holder, name)
);
CREATE TABLE events (
	root_id TEXT NOT NULL,
	seq BIGINT NOT NULL,
	task_id TEXT NOT NULL,
	call_id TEXT,
	type TEXT NOT NULL,
	lasting BOOLEAN NOT NULL,
	version INTEGER NOT NULL,
	payload TEXT NOT NULL,
	PRIMARY KEY (root_id, seq)
);
CREATE TABLE feedback (
	root_id TEXT NOT NULL,
	task_id TEXT NOT NULL,
	rating TEXT NOT NULL,
	note TEXT NOT NULL,
	PRIMARY KEY (root_id, task_id)
);
CREATE TABLE files (
	id TEXT NOT NULL,
	user_name TEXT NOT NULL,
	name TEXT NOT NULL,
	media_type TEXT NOT NULL,
	size BIGINT NOT NULL,
	created_at DOUBLE NOT NULL,
	attached BOOLEAN NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE jobs (
	name TEXT NOT NULL,
	done_at DOUBLE NOT NULL,
	PRIMARY KEY (name)
);
CREATE TABLE knowledge_bases (
	id TEXT NOT NULL,
	name TEXT NOT NULL,
	owner TEXT,
	settings TEXT,
	is_private BOOLEAN NOT NULL,
	revision TEXT NOT NULL,
	model TEXT,
	syncing TEXT,
	report TEXT NOT NULL,
	request TEXT,
	created_at DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE knowledge_documents (
	base_id TEXT NOT NULL,
	id TEXT NOT NULL,
	source_id TEXT NOT NULL,
	source TEXT NOT NULL,
	about TEXT NOT NULL,
	stamp TEXT,
	digest TEXT,
	language TEXT,
	model TEXT,
	error TEXT,
	passages INTEGER NOT NULL,
	read_at DOUBLE NOT NULL,
	PRIMARY KEY (base_id, id)
);
CREATE TABLE knowledge_files (
	base_id TEXT NOT NULL,
	name TEXT NOT NULL,
	digest TEXT NOT NULL,
	size BIGINT NOT NULL,
	data BLOB NOT NULL,
	PRIMARY KEY (base_id, name)
);
CREATE TABLE knowledge_passages (
	base_id TEXT NOT NULL,
	document_id TEXT NOT NULL,
	position INTEGER NOT NULL,
	id TEXT NOT NULL,
	digest TEXT NOT NULL,
	place TEXT NOT NULL,
	page INTEGER,
	text TEXT NOT NULL,
	PRIMARY KEY (base_id, document_id, position)
);
CREATE TABLE knowledge_vectors (
	base_id TEXT NOT NULL,
	digest TEXT NOT NULL,
	model TEXT NOT NULL,
	vector BLOB NOT NULL,
	PRIMARY KEY (base_id, digest, model)
);
CREATE TABLE notes (
	user_name TEXT NOT NULL,
	id TEXT NOT NULL,
	end_user TEXT NOT NULL,
	agent TEXT NOT NULL,
	text TEXT NOT NULL,
	created_at DOUBLE NOT NULL,
	updated_at DOUBLE NOT NULL,
	PRIMARY KEY (user_name, id)
);
CREATE TABLE placements (
	root_id TEXT NOT NULL,
	placed_at DOUBLE NOT NULL,
	rested_seq BIGINT,
	PRIMARY KEY (root_id)
);
CREATE TABLE receipts (
	root_id TEXT NOT NULL,
	"key" TEXT NOT NULL,
	PRIMARY KEY (root_id, "key")
)
 WITHOUT ROWID

;
CREATE TABLE records (
	kind TEXT NOT NULL,
	id TEXT NOT NULL,
	parent TEXT NOT NULL,
	seq BIGINT NOT NULL,
	due_at DOUBLE,
	data TEXT NOT NULL,
	PRIMARY KEY (kind, id)
);
CREATE TABLE retinue_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT retinue_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "retinue_version" VALUES('0018');
CREATE TABLE saved_cases (
	root_id TEXT NOT NULL,
	task_id TEXT NOT NULL,
	agent TEXT NOT NULL,
	name TEXT NOT NULL,
	expect TEXT NOT NULL,
	PRIMARY KEY (root_id, task_id)
);
CREATE TABLE search_filters (
	id BIGINT NOT NULL,
	root_id TEXT NOT NULL,
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
CREATE TABLE search_slices (
	id INTEGER NOT NULL,
	bits BLOB NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE sessions (
	id TEXT NOT NULL,
	agent TEXT NOT NULL,
	setup TEXT NOT NULL,
	title TEXT,
	preview TEXT,
	last_seq BIGINT NOT NULL,
	created_at DOUBLE NOT NULL,
	updated_at DOUBLE NOT NULL, user_name TEXT, origin TEXT, cleared_seq BIGINT DEFAULT '0' NOT NULL, input_tokens BIGINT DEFAULT '0' NOT NULL, output_tokens BIGINT DEFAULT '0' NOT NULL, cache_read_tokens BIGINT DEFAULT '0' NOT NULL, cache_write_tokens BIGINT DEFAULT '0' NOT NULL, reasoning_tokens BIGINT DEFAULT '0' NOT NULL, cost DOUBLE, seconds DOUBLE DEFAULT '0' NOT NULL, title_source TEXT, notes_of TEXT, switched_to TEXT, branched_from TEXT, branched_at TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE shared_value_uses (
	root_id TEXT NOT NULL,
	digest TEXT NOT NULL,
	first TEXT NOT NULL,
	PRIMARY KEY (root_id, digest)
)
 WITHOUT ROWID

;
CREATE TABLE shared_values (
	digest TEXT NOT NULL,
	parent TEXT,
	json TEXT NOT NULL,
	PRIMARY KEY (digest)
);
CREATE TABLE shares (
	root_id TEXT NOT NULL,
	user_name TEXT NOT NULL,
	PRIMARY KEY (root_id, user_name)
);
CREATE TABLE spending (
	user_name TEXT NOT NULL,
	day TEXT NOT NULL,
	model TEXT NOT NULL,
	input_tokens BIGINT DEFAULT '0' NOT NULL,
	output_tokens BIGINT DEFAULT '0' NOT NULL,
	cache_read_tokens BIGINT DEFAULT '0' NOT NULL,
	cache_write_tokens BIGINT DEFAULT '0' NOT NULL,
	reasoning_tokens BIGINT DEFAULT '0' NOT NULL,
	cost DOUBLE, unpriced_tokens BIGINT DEFAULT '0' NOT NULL,
	PRIMARY KEY (user_name, day, model)
)
 WITHOUT ROWID

;
CREATE TABLE tasks (
	root_id TEXT NOT NULL,
	id TEXT NOT NULL,
	session_id TEXT NOT NULL,
	follows TEXT,
	status TEXT NOT NULL,
	owner TEXT,
	epoch INTEGER NOT NULL,
	first_seq BIGINT NOT NULL,
	last_seq BIGINT,
	created_at DOUBLE NOT NULL,
	input_tokens BIGINT DEFAULT '0' NOT NULL,
	output_tokens BIGINT DEFAULT '0' NOT NULL,
	cache_read_tokens BIGINT DEFAULT '0' NOT NULL,
	cache_write_tokens BIGINT DEFAULT '0' NOT NULL,
	reasoning_tokens BIGINT DEFAULT '0' NOT NULL,
	cost DOUBLE,
	seconds DOUBLE, origin TEXT, calls INTEGER,
	PRIMARY KEY (root_id, id)
)
 WITHOUT ROWID

;
CREATE TABLE texts (
	root_id TEXT NOT NULL,
	seq BIGINT NOT NULL,
	text TEXT NOT NULL, is_indexed BOOLEAN DEFAULT 0 NOT NULL,
	PRIMARY KEY (root_id, seq)
)
 WITHOUT ROWID

;
CREATE TABLE tokens (
	id TEXT NOT NULL,
	digest TEXT NOT NULL,
	kind TEXT NOT NULL,
	user_name TEXT NOT NULL,
	name TEXT NOT NULL,
	scopes TEXT NOT NULL,
	created_at DOUBLE NOT NULL,
	expires_at DOUBLE,
	PRIMARY KEY (id)
);
CREATE TABLE users (
	name TEXT NOT NULL,
	role TEXT NOT NULL,
	tools TEXT NOT NULL,
	password_hash TEXT,
	monthly_cap DOUBLE,
	disabled BOOLEAN NOT NULL,
	created_at DOUBLE NOT NULL, is_service BOOLEAN DEFAULT 0 NOT NULL, group_names TEXT DEFAULT '[]' NOT NULL, group_tools TEXT DEFAULT '[]' NOT NULL, issuer TEXT, subject TEXT, email TEXT, lockout TEXT, confirmed_until DOUBLE, follows_groups BOOLEAN DEFAULT 0 NOT NULL,
	PRIMARY KEY (name)
);
CREATE INDEX sessions_by_update ON sessions (updated_at, id);
CREATE INDEX tasks_by_session ON tasks (session_id, first_seq);
CREATE UNIQUE INDEX one_result_per_call ON events (root_id, call_id) WHERE type = 'tool.result';
CREATE UNIQUE INDEX one_end_per_task ON events (root_id, task_id) WHERE type = 'task.finished';
CREATE INDEX lasting_events ON events (root_id, seq) WHERE lasting;
CREATE INDEX open_tasks ON tasks (root_id, first_seq) WHERE last_seq IS NULL;
CREATE INDEX waiting_calls ON calls (root_id, task_id) WHERE expires_at IS NOT NULL;
CREATE INDEX sessions_by_user ON sessions (user_name, updated_at, id) WHERE user_name IS NOT NULL;
CREATE UNIQUE INDEX tokens_by_digest ON tokens (digest);
CREATE INDEX shares_by_user ON shares (user_name);
CREATE INDEX files_by_user ON files (user_name, created_at);
CREATE INDEX attachments_by_file ON attachments (file_id);
CREATE INDEX documents_by_holder ON documents (holder);
CREATE INDEX dispatch_commits_by_due_at ON dispatch_commits (due_at);
CREATE INDEX dispatch_alerts_by_fingerprint_number ON dispatch_alerts (fingerprint, number);
CREATE INDEX dispatch_alerts_by_incident_number_status ON dispatch_alerts (incident_number, status);
CREATE INDEX dispatch_alerts_by_investigation_id_status ON dispatch_alerts (investigation_id, status);
CREATE UNIQUE INDEX dispatch_alerts_by_open_fingerprint ON dispatch_alerts (open_fingerprint);
CREATE INDEX dispatch_alerts_by_status_number ON dispatch_alerts (status, number);
CREATE INDEX dispatch_alerts_by_updated_at ON dispatch_alerts (updated_at);
CREATE INDEX dispatch_investigations_by_agent_id_status ON dispatch_investigations (agent_id, status);
CREATE INDEX dispatch_investigations_by_chat_id_seq ON dispatch_investigations (chat_id, seq);
CREATE INDEX dispatch_investigations_by_correlation_key_seq ON dispatch_investigations (correlation_key, seq);
CREATE INDEX dispatch_investigations_by_due_at ON dispatch_investigations (due_at);
CREATE INDEX dispatch_investigations_by_holder ON dispatch_investigations (holder);
CREATE INDEX dispatch_investigations_by_seq ON dispatch_investigations (seq);
CREATE INDEX dispatch_investigations_by_status_seq ON dispatch_investigations (status, seq);
CREATE INDEX dispatch_queue_by_investigation_id ON dispatch_queue (investigation_id);
CREATE INDEX dispatch_queue_by_lane_rank_seq ON dispatch_queue (lane, rank, seq);
CREATE INDEX dispatch_incidents_by_due_at ON dispatch_incidents (due_at);
CREATE INDEX dispatch_incidents_by_status_number ON dispatch_incidents (status, number);
CREATE INDEX dispatch_timeline_by_incident_number_seq ON dispatch_timeline (incident_number, seq);
CREATE INDEX dispatch_tasks_by_due_at ON dispatch_tasks (due_at);
CREATE INDEX dispatch_tasks_by_incident_number_seq ON dispatch_tasks (incident_number, seq);
CREATE INDEX dispatch_tasks_by_status_seq ON dispatch_tasks (status, seq);
CREATE INDEX dispatch_posts_by_thread_seq ON dispatch_posts (thread, seq);
CREATE INDEX dispatch_notes_by_due_at ON dispatch_notes (due_at);
CREATE INDEX dispatch_notes_by_is_selective_seq ON dispatch_notes (is_selective, seq);
CREATE INDEX dispatch_notes_by_seq ON dispatch_notes (seq);
CREATE INDEX dispatch_memories_by_due_at ON dispatch_memories (due_at);
CREATE INDEX dispatch_memories_by_hash ON dispatch_memories (hash);
CREATE INDEX dispatch_memories_by_seq ON dispatch_memories (seq);
CREATE INDEX dispatch_asks_by_addressee_seq ON dispatch_asks (addressee, seq);
CREATE INDEX dispatch_asks_by_due_at ON dispatch_asks (due_at);
CREATE INDEX dispatch_asks_by_from_agent_id_seq ON dispatch_asks (from_agent_id, seq);
CREATE INDEX dispatch_asks_by_seq ON dispatch_asks (seq);
CREATE UNIQUE INDEX dispatch_agents_by_digest ON dispatch_agents (digest);
CREATE INDEX dispatch_agents_by_due_at ON dispatch_agents (due_at);
CREATE UNIQUE INDEX dispatch_webhook_tokens_by_digest ON dispatch_webhook_tokens (digest);
CREATE INDEX dispatch_events_by_about ON dispatch_events (about);
CREATE INDEX dispatch_events_by_due_at ON dispatch_events (due_at);
CREATE INDEX dispatch_events_by_recipient_seq ON dispatch_events (recipient, seq);
CREATE INDEX dispatch_errands_by_about ON dispatch_errands (about);
CREATE INDEX dispatch_errands_by_session_id_seq ON dispatch_errands (session_id, seq);
CREATE INDEX dispatch_notices_by_due_at ON dispatch_notices (due_at);
CREATE INDEX dispatch_receipts_by_due_at ON dispatch_receipts (due_at);
CREATE INDEX sessions_of_no_user ON sessions (updated_at, id) WHERE user_name IS NULL;
CREATE INDEX warning_events ON events (root_id, seq) WHERE type = 'task.warning';
CREATE INDEX inherited_events ON events (root_id, seq) WHERE type IN ('state.updated', 'tools.loaded');
CREATE INDEX unknown_calls ON calls (root_id, seq) WHERE status = 'unknown';
CREATE INDEX waiting_by_user ON calls (user_name, for_client, place) WHERE expires_at IS NOT NULL;
CREATE INDEX waiting_by_approvers ON calls (approvers, place) WHERE expires_at IS NOT NULL;
CREATE INDEX shared_values_by_parent ON shared_values (parent);
CREATE INDEX shared_value_uses_by_digest ON shared_value_uses (digest);
CREATE UNIQUE INDEX completions_by_key ON completions (key_digest, try_number) WHERE key_digest IS NOT NULL;
CREATE INDEX completions_by_conversation ON completions (conversation, created_at) WHERE conversation IS NOT NULL;
CREATE INDEX completions_by_messages_digest ON completions (messages_digest, created_at) WHERE messages_digest IS NOT NULL;
CREATE INDEX completions_by_answer_digest ON completions (answer_digest, created_at) WHERE answer_digest IS NOT NULL;
CREATE INDEX records_by_parent ON records (kind, parent, seq);
CREATE INDEX due_records ON records (kind, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX dispatch_alerts_by_name_number ON dispatch_alerts (name, number);
CREATE INDEX dispatch_alerts_by_due_at ON dispatch_alerts (due_at);
CREATE INDEX dispatch_investigations_by_state_seq ON dispatch_investigations (state, seq);
CREATE INDEX dispatch_posts_by_waits_in ON dispatch_posts (waits_in);
CREATE INDEX waits_by_call ON events (call_id) WHERE type = 'tool.waiting';
CREATE INDEX chats_by_user ON sessions (user_name, updated_at, id) WHERE user_name IS NOT NULL AND coalesce(origin, '') <> 'trigger';
CREATE UNIQUE INDEX saved_knowledge ON knowledge_bases (name) WHERE owner IS NOT NULL;
CREATE INDEX knowledge_by_source ON knowledge_documents (base_id, source);
CREATE INDEX passages_by_id ON knowledge_passages (base_id, id);
CREATE INDEX passages_by_digest ON knowledge_passages (base_id, digest);
CREATE INDEX notes_by_scope ON notes (user_name, end_user, agent);
CREATE INDEX unindexed_texts ON texts (root_id, seq) WHERE NOT is_indexed;
CREATE INDEX search_filters_by_session ON search_filters (root_id);
CREATE INDEX saved_cases_by_agent ON saved_cases (agent);
CREATE UNIQUE INDEX users_by_subject ON users (issuer, subject);
CREATE INDEX audit_by_time ON audit (time, id);
CREATE INDEX audit_by_actor ON audit (actor, time, id);
