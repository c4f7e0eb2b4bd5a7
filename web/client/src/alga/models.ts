/** The agent API's records and events. Servers leave out fields that are empty. */

interface Dated {
  created_at?: string;
  updated_at?: string;
}

interface Stored extends Dated {
  id?: string;
}

export interface AlertEvent {
  type?: string;
  timestamp?: string;
  source?: string;
  actor_user_id?: string;
  actor_username?: string;
  actor_display_name?: string;
}

export interface DeliveryTarget {
  provider?: string;
  channel?: string;
  channel_name?: string;
  post_id?: string;
}

export interface Alert extends Dated {
  fingerprint?: string;
  alert_number?: number;
  status?: string;
  acknowledged?: boolean;
  silenced?: boolean;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  values?: Record<string, number>;
  starts_at?: string;
  ends_at?: string;
  generator_url?: string;
  events?: AlertEvent[];
  delivery_targets?: DeliveryTarget[];
}

export interface Incident extends Stored {
  incident_number?: number;
  title?: string;
  description?: string;
  summary?: string;
  status?: string;
  severity?: string;
  impact_level?: string;
  priority?: string;
  commander_id?: string;
  service_id?: string;
  team_id?: string;
  sla_target_respond_at?: string;
  sla_target_resolve_at?: string;
  mitigated_at?: string;
  resolved_at?: string;
  closed_at?: string;
}

export interface IncidentRole {
  role_type?: string;
  assignee_type?: string;
  agent_token_id?: string;
  agent_name?: string;
  user_id?: string;
  user_name?: string;
  status?: string;
}

export interface IncidentContext {
  incident?: Incident;
  roles?: IncidentRole[];
}

interface Task {
  task_id?: string;
  incident_number?: number;
  kind?: string;
  goal?: string;
  assignee_role?: string;
  assignee_agent_id?: string;
  parent_task_id?: string;
  input_context?: Record<string, unknown>;
}

export interface CoordinationTask extends Task {
  id?: string;
  status?: string;
  result?: Record<string, unknown>;
  created_at?: string;
  due_at?: string;
  completed_at?: string;
}

export interface KnowledgeNote extends Stored {
  kind?: string;
  title?: string;
  body_markdown?: string;
  tags?: string[];
  selectors?: Record<string, string> | Record<string, unknown>[];
  author_type?: string;
  author_name?: string;
  source_investigation_id?: string;
  confidence?: number;
  expires_at?: string;
}

export interface Memory extends Stored {
  content?: string;
  memory_type?: string;
  investigation_id?: string;
  correlation_key?: string;
  labels?: Record<string, string>;
  confidence?: number;
  expires_at?: string;
  hash?: string;
  agent_id?: string;
  agent_name?: string;
  agent_type?: string;
  entities?: string[];
  metadata?: Record<string, unknown>;
  access_count?: number;
  score?: number;
}

interface Question {
  from_agent_id?: string;
  from_agent_name?: string;
  from_agent_type?: string;
  investigation_id?: string;
  question?: string;
  expires_at?: string;
  created_at?: string;
}

export interface PeerAsk extends Question {
  id?: string;
  to_agent_id?: string;
  to_agent_type?: string;
  status?: string;
  reply?: string;
  replied_by_agent_id?: string;
  replied_by_agent_name?: string;
  answered_at?: string;
}

export interface Service extends Stored {
  name?: string;
  display_name?: string;
  description?: string;
  status?: string;
  labels?: Record<string, string>;
  team_id?: string;
  owner_team_id?: string;
}

export interface OnCallEntry {
  schedule_id?: string;
  schedule_name?: string;
  user_id?: string;
  user_name?: string;
}

export interface SecretValue {
  secret_id?: string;
  name?: string;
  value?: string;
  fetched_at?: string;
}

export interface PlaybookStep {
  id?: string;
  step_number?: number;
  title?: string;
  description?: string;
  command?: string;
  expected_duration?: string;
}

export interface Playbook extends Stored {
  title?: string;
  kind?: string;
  summary?: string;
  service_id?: string;
  label_selectors?: Record<string, string>[];
  tags?: string[];
  created_by?: string;
  steps?: PlaybookStep[];
}

export interface Capability {
  id?: string;
  name?: string;
  description?: string;
}

export interface Page<Item> {
  items?: Item[];
  total?: number;
}

export interface AlertListResponse extends Page<Alert> {
  alerts?: Alert[];
}

export interface KnowledgeListResponse extends Page<KnowledgeNote> {
  notes?: KnowledgeNote[];
}

export interface MemoryListResponse extends Page<Memory> {
  memories?: Memory[];
}

export interface PeerAskListResponse extends Page<PeerAsk> {
  asks?: PeerAsk[];
}

export type ServiceListResponse = Page<Service>;

export interface SendMessageResponse {
  status?: string;
  message_id?: string;
}

export interface CommandResponse {
  ok?: boolean;
  op?: string;
  chat_id?: string;
  investigation_id?: string;
  incident_number?: number;
  error?: string;
}

export interface ConnectedEvent {
  client_id?: string;
  agent_id?: string;
  server?: string;
  capabilities?: string[];
}

export interface MessageEvent {
  type?: string;
  message_id?: string;
  chat_id?: string;
  text?: string;
  sender_id?: string;
  sender_name?: string;
  trigger?: string;
  system_context?: string;
  mentions?: string[];
  reply_to_message_id?: string;
  reply_to_text?: string;
  reply_to_sender_name?: string;
  investigation_id?: string;
  incident_number?: string;
  incident_role?: string;
  incident_status?: string;
}

export interface TypingEvent {
  type?: string;
  chat_id?: string;
  active?: boolean;
}

export interface InvestigationSignalEvent {
  investigation_id?: string;
  alert_investigation_id?: string;
  chat_id?: string;
  reason?: string;
  actor?: string;
}

export interface PeerAskEvent extends Question {
  type?: string;
  ask_id?: string;
}

export interface PeerReplyEvent {
  type?: string;
  ask_id?: string;
  investigation_id?: string;
  reply?: string;
  replied_by_agent_id?: string;
  replied_by_agent_name?: string;
  answered_at?: string;
}

export interface PeerFindingEvent {
  type?: string;
  investigation_id?: string;
  peer_agent_id?: string;
  peer_agent_type?: string;
  text?: string;
  labels?: Record<string, string>;
  created_at?: string;
}

export interface CoordinationTaskEvent extends Task {
  investigation_id?: string;
  type?: string;
  chat_id?: string;
}

export interface SummarizeIncidentEvent {
  incident_number?: number;
  chat_id?: string;
  incident?: Record<string, unknown>;
}

export interface AlertAutoResolvedEvent {
  investigation_id?: string;
  fingerprint?: string;
  alert_name?: string;
}

export interface IncidentCommsStaleEvent {
  incident_number?: number;
  trigger?: string;
  reason?: string;
}

export interface AgentPresenceEvent {
  agent_id?: string;
  online?: boolean;
}
