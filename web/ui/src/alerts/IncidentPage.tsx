import type { Schemas } from "@retinue/client";
import { Megaphone, Pencil, ScrollText, Trash2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api } from "../api/client";
import { useMe } from "../api/queries";
import { Button } from "../components/buttons";
import { Confirm, Dialog } from "../components/Dialog";
import { Form, TextField } from "../components/forms";
import { Menu } from "../components/Menu";
import { Page, Section, Tabs } from "../components/Page";
import { Badge, Loaded, Notice } from "../components/status";
import { showToast } from "../components/toasts";
import { useDraft } from "../components/useDraft";
import { fromNow, joined } from "../lib/format";
import { Markdown } from "../markdown/Markdown";
import { AlertLinks, LinkedAlerts } from "./AlertRows";
import { Roles, Tasks } from "./IncidentAssignments";
import { IncidentDialog } from "./IncidentList";
import { Documents, Timeline } from "./IncidentRecord";
import { InvestigationItem } from "./InvestigationPages";
import { useLive } from "./live-updates";
import { StatusBadge } from "./shared";
import { Thread } from "./Thread";
import { WaitingCalls } from "./WaitingCalls";

type Detail = Schemas["IncidentDetail"];
type Status = Schemas["IncidentMove"]["status"];

const MOVES: Record<Status, string> = {
  triaging: "Begin triage",
  active: "Make active",
  mitigated: "Mark mitigated",
  resolved: "Resolve",
  closed: "Close it",
  cancelled: "Cancel it",
};

const HINTS: Partial<Record<Status, string>> = {
  resolved: "Its alerts are resolved too.",
  cancelled: "Alerts that still fire go back to their own investigations.",
};

const isOpen = ({ status }: Schemas["Incident"]) => !["resolved", "closed", "cancelled"].includes(status);

/** The page of one incident: its status, and tabs for its overview, chat, timeline and resolution. */
export function IncidentPage({ number, tab }: { number: number; tab: string | undefined }) {
  const { can } = useMe();
  const [open, setOpen] = useState<"edit" | "escalate" | "delete">();
  const [, navigate] = useLocation();
  const query = useLive(["incident", "investigation", "alert"], ["incident", number], () =>
    api.readIncident({ number }),
  );
  const here = `/alerts/incidents/${number}`;
  const close = () => setOpen(undefined);
  const incident = query.data?.incident;
  const calls = <WaitingCalls where={(session) => session.incident_number === number} />;
  const actions = incident && can("run") && (
    <Menu
      label="Incident actions"
      choices={[
        { label: "Edit", icon: Pencil, action: () => setOpen("edit") },
        { label: "Escalate", icon: Megaphone, action: () => setOpen("escalate") },
        {
          label: "Ask for a summary",
          icon: ScrollText,
          action: () => api.askForSummary({ number }).then(() => showToast("Its investigator has been asked.")),
        },
        can("admin") && { label: "Delete", icon: Trash2, isDangerous: true, action: () => setOpen("delete") },
      ]}
    />
  );
  return (
    <Page title={`#${number} ${incident?.title ?? ""}`} back="/alerts/incidents" actions={actions}>
      <Loaded query={query}>
        {(detail) => (
          <>
            <div className="stack">
              <IncidentStatus detail={detail} />
              {tab !== "chat" && calls}
              <Tabs
                label="Incident"
                tabs={{
                  [here]: "Overview",
                  [`${here}/chat`]: "Chat",
                  [`${here}/timeline`]: "Timeline",
                  [`${here}/resolution`]: "Resolution",
                }}
              />
            </div>
            {tab === "chat" ? (
              <Thread thread={`incident_coord_${number}`} hasEnded={!isOpen(detail.incident)}>
                {calls}
              </Thread>
            ) : tab === "timeline" ? (
              <Timeline detail={detail} />
            ) : tab === "resolution" ? (
              <Documents detail={detail} />
            ) : (
              <Overview detail={detail} />
            )}
          </>
        )}
      </Loaded>
      {open === "edit" && <IncidentDialog saved={incident} onClose={close} />}
      {open === "escalate" && (
        <Confirm
          title="Escalate this incident?"
          verb="Escalate"
          action={() => api.escalateIncident({ number })}
          onClose={close}
        >
          The people on call are told through the operator's webhook.
        </Confirm>
      )}
      {open === "delete" && (
        <Confirm
          title="Delete this incident?"
          verb="Delete"
          action={() => api.deleteIncident({ number }).then(() => navigate("/alerts/incidents"))}
          onClose={close}
        >
          Its timeline, tasks and documents go with it.
        </Confirm>
      )}
    </Page>
  );
}

function IncidentStatus({ detail: { incident, next_statuses } }: { detail: Detail }) {
  const [status, setStatus] = useState<Status>();
  const { number, priority, service, opened_at, resolve_by, resolved_at } = incident;
  const labelOf = (move: Status) => (move === "active" && resolved_at ? "Reopen" : MOVES[move]);
  const moves = useMe().can("run") ? next_statuses.filter((each): each is Status => each in MOVES) : [];
  return (
    <>
      <div className="row">
        <StatusBadge of={incident.status} /> <StatusBadge of={incident.severity} /> <Badge>{priority}</Badge>
        <span className="hint">
          {joined(
            service,
            `opened ${fromNow(opened_at)}`,
            resolve_by && isOpen(incident) && `due ${fromNow(resolve_by)}`,
          )}
        </span>
      </div>
      <div className="row">
        {moves.map((move) => (
          <Button key={move} onClick={() => setStatus(move)}>
            {labelOf(move)}
          </Button>
        ))}
      </div>
      {status && (
        <MoveDialog number={number} status={status} verb={labelOf(status)} onClose={() => setStatus(undefined)} />
      )}
    </>
  );
}

function MoveDialog({
  number,
  status,
  verb,
  onClose,
}: {
  number: number;
  status: Status;
  verb: string;
  onClose(): void;
}) {
  const { values, field, close, notice } = useDraft(`incident ${number} to ${status}`, { reason: "" }, onClose);
  return (
    <Dialog title={verb} onClose={close}>
      <Form submit={verb} action={() => api.moveIncident({ number, body: { status, ...values } })} onDone={close}>
        {notice}
        <TextField label="Reason" hint={`Optional. ${HINTS[status] ?? ""}`} {...field("reason")} />
      </Form>
    </Dialog>
  );
}

function Overview({ detail }: { detail: Detail }) {
  const { incident, alerts, investigations, timeline } = detail;
  const latest = timeline.findLast((entry) => entry.event_type === "status_update");
  return (
    <>
      {(latest || incident.description) && (
        <div className="stack">
          {incident.description && <Markdown text={incident.description} />}
          {latest && (
            <Notice>
              <strong>Latest update, {fromNow(latest.created_at)}</strong>{" "}
              {latest.metadata.internal === true && <Badge tone="warning">Internal</Badge>}
              <Markdown text={latest.message} />
            </Notice>
          )}
        </div>
      )}
      <Roles incident={incident} />
      <Tasks detail={detail} />
      {investigations.length > 0 && (
        <Section title="Investigations">
          <ul className="list">
            {investigations.map((each) => (
              <InvestigationItem key={each.id} investigation={each} />
            ))}
          </ul>
        </Section>
      )}
      {alerts.length > 0 && (
        <Section title="Alerts">
          {alerts[0] && <AlertLinks alert={alerts[0]} />}
          <LinkedAlerts alerts={alerts} total={investigations[0]?.alert_count ?? 0} />
        </Section>
      )}
    </>
  );
}
