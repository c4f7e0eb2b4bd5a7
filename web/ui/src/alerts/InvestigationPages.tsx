import type { Schemas } from "@retinue/client";
import { SearchCheck } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client";
import { useApprovals, useMe } from "../api/queries";
import { WaitingCall } from "../approvals/WaitingCall";
import { Button } from "../components/buttons";
import { Dialog } from "../components/Dialog";
import { Form, namedOptions, Select, TextField } from "../components/forms";
import { Item, Page, Section } from "../components/Page";
import { SearchBox } from "../components/SearchBox";
import { Empty, Loaded } from "../components/status";
import { useDraft } from "../components/useDraft";
import { fromNow, humanize, joined, plural } from "../lib/format";
import { Markdown } from "../markdown/Markdown";
import { AttachDialog, SilenceDialog } from "./AlertActions";
import { AlertLinks, LinkedAlerts, labelSummary } from "./AlertRows";
import { useDispatchAgents, useLive, useLivePages, useOverview } from "./live-updates";
import { Filter, PagedList, StatusBadge } from "./shared";
import { Thread } from "./Thread";
import { useFilters } from "./useFilters";

type Investigation = Schemas["Investigation"];
type Action = Schemas["InvestigationAction"]["action"] | "promote" | "attach";

const OFFERED: Partial<Record<Investigation["status"], Action[]>> = {
  pending: ["assign", "promote", "attach", "silence", "cancel"],
  assigned: ["pause", "requeue", "assign", "promote", "attach", "silence", "cancel"],
  investigating: ["pause", "requeue", "assign", "promote", "attach", "silence", "cancel"],
  paused: ["resume", "requeue", "assign", "attach", "silence", "cancel"],
  promoted: [],
};
const FOR_ALERTS: Action[] = ["promote", "attach", "silence"];
const STATES = ["waiting", "at_work", "needs_approval", "has_findings", "paused", "silenced"];
const ENDINGS = ["complete", "promoted", "cancelled", "failed", "timed_out"];
const LABELS: Partial<Record<Action, string>> = {
  promote: "Make an incident",
  attach: "Attach to an incident",
  cancel: "Cancel it",
};
const labelOf = (action: Action) => LABELS[action] ?? humanize(action);

/** Names an investigation's state as the list's `state` filter does, and an ended one by how it ended. */
function stateOf({ status, awaits_approval, resting, root_cause, resolution, silenced }: Investigation): string {
  if (awaits_approval) return "needs_approval";
  if (status === "assigned" || status === "investigating") {
    return resting || root_cause || resolution ? "has_findings" : "at_work";
  }
  return status === "pending" ? "waiting" : silenced ? "silenced" : status;
}

export function InvestigationItem({
  investigation,
  among = [],
}: {
  investigation: Investigation;
  among?: Investigation[];
}) {
  const { id, title, labels, severity, agent_name, alert_count, created_at } = investigation;
  const namesakes = among.filter((each) => each.title === title).map((each) => each.labels);
  const alerts = alert_count > 1 ? plural(alert_count, "alert") : "";
  return (
    <Item
      title={title}
      href={`/alerts/investigations/${id}`}
      about={joined(humanize(severity), labelSummary(labels, namesakes), agent_name, alerts, fromNow(created_at))}
    >
      <StatusBadge of={stateOf(investigation)} />
    </Item>
  );
}

/** The list of investigations, with a search box and a filter. */
export function InvestigationList() {
  const { settled, field } = useFilters({ show: "", search: "" });
  const [show, search] = [settled.show, settled.search.trim()];
  const filter = STATES.includes(show) ? { state: show as "waiting" } : { status: (show || null) as "open" };
  const query = useLivePages("investigation", ["investigations", show, search], (cursor) =>
    api.listInvestigations({ ...filter, search, cursor }),
  );
  const empty = (
    <Empty icon={SearchCheck} title={show || search ? "No such investigations" : "No investigations"}>
      Each alert that fires opens one, or joins one that is open.
    </Empty>
  );
  return (
    <div className="stack">
      <div className="row tools">
        <SearchBox label="Search investigations" {...field("search")} />
        <Filter {...field("show")} values={["open", ...STATES, ...ENDINGS]} />
      </div>
      <PagedList label="Investigations" query={query} empty={empty}>
        {(each, _, all) => <InvestigationItem key={each.id} investigation={each} among={all} />}
      </PagedList>
    </div>
  );
}

/** The page of one investigation: its status, actions, findings, alerts and thread. */
export function InvestigationPage({ id }: { id: string }) {
  const query = useLive(["investigation", "alert"], ["investigation", id], () =>
    api.readInvestigation({ investigation_id: id }),
  );
  const waiting = useApprovals().data ?? [];
  return (
    <Page title={query.data?.investigation.title ?? "Investigation"} back="/alerts/investigations">
      <Loaded query={query}>
        {({ investigation: it, alerts }) => (
          <>
            <div className="stack">
              <div className="row">
                <StatusBadge of={stateOf(it)} /> <StatusBadge of={it.severity} />
                <span className="hint">
                  {joined(it.agent_name ?? "No agent", `opened ${fromNow(it.created_at)}`, it.reason)}
                </span>
              </div>
              {it.triage && (
                <p className="hint">
                  Triage: {joined(humanize(it.triage.decision), it.triage.reason, it.triage.verdict)}
                </p>
              )}
              {alerts[0] && <AlertLinks alert={alerts[0]} />}
              <Actions investigation={it} alert={alerts[0]} />
              {waiting.map(
                ({ session_id, call, may_approve }) =>
                  session_id === it.session_id && (
                    <WaitingCall key={call.call_id} sessionId={session_id} call={call} mayApprove={may_approve} />
                  ),
              )}
              {it.awaits_approval && !waiting.some((each) => each.session_id === it.session_id) && (
                <p className="hint">Its agent is waiting for an approval.</p>
              )}
            </div>
            {Object.entries({ "Root cause": it.root_cause, Resolution: it.resolution }).map(
              ([title, text]) =>
                text && (
                  <Section key={title} title={title}>
                    <Markdown text={text} />
                  </Section>
                ),
            )}
            {alerts.length > 0 && (
              <Section title={plural(it.alert_count || alerts.length, "alert")}>
                <LinkedAlerts alerts={alerts} total={it.alert_count} />
              </Section>
            )}
            <Section title="Thread">
              <Thread thread={it.chat_id} hasEnded={!OFFERED[it.status]} />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ investigation: it, alert }: { investigation: Investigation; alert: Schemas["Alert"] | undefined }) {
  const [action, setAction] = useState<Action>();
  const hasOpenIncidents = Boolean(useOverview().data?.open_incidents);
  const possible: Action[] = it.silenced ? ["unsilence"] : (OFFERED[it.status] ?? ["resume"]);
  const offered = (useMe().can("run") ? possible : []).filter(
    (each) => !(it.incident_number && FOR_ALERTS.includes(each)) && (each !== "attach" || hasOpenIncidents),
  );
  const close = () => setAction(undefined);
  const act = (body: Schemas["InvestigationAction"]) => api.actOnInvestigation({ investigation_id: it.id, body });
  return (
    <div className="row">
      {it.session_id && (
        <Link className="button primary" href={`/chat/${it.session_id}`}>
          See the agent's steps
        </Link>
      )}
      {it.incident_number && (
        <Link className="button" href={`/alerts/incidents/${it.incident_number}`}>
          Incident {it.incident_number}
        </Link>
      )}
      {offered.map((each) => (
        <Button key={each} onClick={() => (each === "unsilence" ? act({ action: each }) : setAction(each))}>
          {labelOf(each)}
        </Button>
      ))}
      {action === "silence" ? (
        <SilenceDialog silence={(hours) => act({ action, hours })} onClose={close} />
      ) : action === "attach" ? (
        alert && <AttachDialog alertNumber={alert.number} onClose={close} />
      ) : (
        action && <ActionDialog id={it.id} action={action} onClose={close} />
      )}
    </div>
  );
}

function ActionDialog({ id, action, onClose }: { id: string; action: Exclude<Action, "attach">; onClose(): void }) {
  const { values, field, close, notice } = useDraft(`${action} ${id}`, { text: "" }, onClose);
  const { text } = values;
  const [, navigate] = useLocation();
  const agents = (useDispatchAgents().data ?? []).filter((agent) => agent.enabled);
  async function act() {
    if (action === "promote") {
      const { number } = await api.promoteInvestigation({ investigation_id: id, body: { title: text.trim() || null } });
      return navigate(`/alerts/incidents/${number}`);
    }
    await api.actOnInvestigation({
      investigation_id: id,
      body: { action, ...(action === "assign" ? { agent_id: text } : { reason: text }) },
    });
  }
  return (
    <Dialog title={labelOf(action)} onClose={close}>
      <Form submit={labelOf(action)} isDangerous={action === "cancel"} action={act} onDone={close}>
        {notice}
        {action === "assign" ? (
          <Select label="Agent" required {...field("text")}>
            <option value="">Choose one</option>
            {namedOptions(agents.map(({ id, name, online }) => ({ id, name: online ? name : `${name} (offline)` })))}
          </Select>
        ) : (
          <TextField
            label={action === "promote" ? "Title" : "Reason"}
            hint={action === "cancel" ? "Its alerts stay firing." : "Optional."}
            {...field("text")}
          />
        )}
      </Form>
    </Dialog>
  );
}
