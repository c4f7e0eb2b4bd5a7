import type { Schemas } from "@retinue/client";
import { BellRing, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client";
import { useMe } from "../api/queries";
import { Button, IconButton } from "../components/buttons";
import { Confirm, Dialog } from "../components/Dialog";
import { Form, LinesField, TextField } from "../components/forms";
import { Item, Page, Section } from "../components/Page";
import { SearchBox } from "../components/SearchBox";
import { Badge, Empty, Loaded, Notice } from "../components/status";
import { Arguments } from "../components/text";
import { useDraft } from "../components/useDraft";
import { dateTime, fromNow, humanize, joined, plural } from "../lib/format";
import { AttachDialog, SilenceDialog } from "./AlertActions";
import { AlertItem, AlertLinks, isWebLink, lasted } from "./AlertRows";
import { useLive, useLivePages, useOverview } from "./live-updates";
import { Filter, Labels, PagedList, StatusBadge } from "./shared";
import { useFilters } from "./useFilters";

type Alert = Schemas["Alert"];

const STATUSES = ["firing", "resolved"];

function Totals() {
  const overview = useOverview().data;
  if (!overview) return null;
  const inState = (state: string): [string, number, string] => [
    humanize(state),
    overview.investigations[state] ?? 0,
    `/alerts/investigations?show=${state}`,
  ];
  const totals: [string, number, string?][] = [
    ["Firing", overview.firing_alerts],
    ...["waiting", "at_work", "needs_approval", "has_findings"].map(inState),
    ["Open incidents", overview.open_incidents, "/alerts/incidents?status=open"],
  ];
  return (
    <div className="tally">
      {totals.map(([name, total, href]) => {
        const figure = (
          <>
            <span className="hint">{name}</span> <strong>{total.toLocaleString("en")}</strong>
          </>
        );
        return href ? (
          <Link className="card" key={name} href={href}>
            {figure}
          </Link>
        ) : (
          <div className="card" key={name}>
            {figure}
          </div>
        );
      })}
    </div>
  );
}

/** The list of alerts, one row for each name, with totals, a search box and a filter. */
export function AlertList() {
  const { can } = useMe();
  const { settled, field } = useFilters({ status: "firing", search: "" });
  const [status, search] = [settled.status, settled.search.trim()];
  const [isTesting, setTesting] = useState(false);
  const groups = useLivePages("alert", ["alert groups", status, search], (cursor) =>
    api.listAlertGroups({ status: (status || null) as Alert["status"], search, cursor }),
  );
  const empty = (
    <Empty
      icon={BellRing}
      title={search ? "No alert has those words" : status === "firing" ? "Nothing is firing" : "No alerts"}
    >
      Alertmanager and Grafana send here with a token from <Link href="/alerts/agents">On call</Link>.
    </Empty>
  );
  return (
    <div className="stack">
      <Totals />
      <div className="row tools">
        <SearchBox label="Search alerts" {...field("search")} />
        <Filter {...field("status")} values={STATUSES} />
        {can("run") && <Button onClick={() => setTesting(true)}>Send a test alert</Button>}
      </div>
      <PagedList label="Alerts" query={groups} empty={empty}>
        {({ newest, count, severity }) =>
          count === 1 ? (
            <AlertItem key={newest.number} alert={newest} />
          ) : (
            <Item
              key={newest.number}
              title={newest.name}
              href={`/alerts/named?${new URLSearchParams({ name: newest.name, status, search })}`}
              about={`${plural(count, "alert")} · the newest began ${fromNow(newest.starts_at)}`}
            >
              <StatusBadge of={status === "resolved" ? status : severity} />
            </Item>
          )
        }
      </PagedList>
      {isTesting && <TestAlert onClose={() => setTesting(false)} />}
    </div>
  );
}

/** The page that lists the alerts of one name. */
export function NamedAlerts() {
  const { settled, field } = useFilters({ name: "", status: "firing", search: "" });
  const { name, status, search } = settled;
  const alerts = useLivePages("alert", ["alerts", name, status, search], (cursor) =>
    api.listAlerts({ name, status: (status || null) as Alert["status"], search, cursor }),
  );
  return (
    <Page title={name || "Alerts"} back="/alerts">
      <div className="stack">
        <div className="row tools">
          <SearchBox label="Search these alerts" {...field("search")} />
          <Filter {...field("status")} values={STATUSES} />
        </div>
        <PagedList label="Alerts" query={alerts} empty={<Empty icon={BellRing} title="No such alerts" />}>
          {(alert, _, all) => <AlertItem key={alert.number} alert={alert} among={all} />}
        </PagedList>
      </div>
    </Page>
  );
}

function TestAlert({ onClose }: { onClose(): void }) {
  const initial = { summary: "", lines: ["alertname=TestAlert", "severity=warning"] };
  const { values, field, close, notice } = useDraft("test alert", initial, onClose);
  const { summary, lines } = values;
  function labelOf(line: string): [string, string] {
    const [, name, value = ""] = /^([^=:]+?)\s*[=:]\s*"?(.*?)"?$/.exec(line) ?? [];
    if (!name) throw new Error(`Write each label as name=value. This one isn't: ${line}`);
    return [name, value];
  }
  const send = async () =>
    api.sendTestAlert({ body: { summary: summary || null, labels: Object.fromEntries(lines.map(labelOf)) } });
  return (
    <Dialog title="Send a test alert" onClose={close}>
      <Form submit="Send" action={send} onDone={close} onCancel={close}>
        {notice}
        <TextField label="Summary" {...field("summary")} />
        <LinesField
          label="Labels"
          hint="name=value, one on each line. An agent really takes it."
          rows={4}
          {...field("lines")}
        />
      </Form>
    </Dialog>
  );
}

function Annotations({ alert }: { alert: Alert }) {
  const texts = Object.entries(alert.annotations).filter(([, text]) => !isWebLink(text));
  const values = { ...alert.values, ...Object.fromEntries(texts) };
  return Object.keys(values).length > 0 && <Arguments values={values} />;
}

/** The page of one alert: its labels, its actions and its history. */
export function AlertPage({ number }: { number: number }) {
  const { can } = useMe();
  const [open, setOpen] = useState<"silence" | "attach" | "delete">();
  const close = () => setOpen(undefined);
  const hasOpenIncidents = Boolean(useOverview().data?.open_incidents);
  const [, navigate] = useLocation();
  const query = useLive(["alert"], ["alert", number], () => api.readAlert({ number }));
  const act = (action: Schemas["AlertAction"]["action"]) => (
    <Button onClick={() => api.actOnAlert({ number, body: { action } })}>{humanize(action)}</Button>
  );
  async function remove() {
    await api.deleteAlert({ number });
    navigate("/alerts");
  }
  const actions = can("admin") && <IconButton icon={Trash2} label="Delete" onClick={() => setOpen("delete")} />;
  return (
    <Page title={query.data?.name ?? `Alert ${number}`} back="/alerts" actions={actions}>
      <Loaded query={query}>
        {(alert) => (
          <>
            <div className="stack">
              <div className="row">
                <StatusBadge of={alert.status} /> <StatusBadge of={alert.severity} />
                {alert.acknowledged && <Badge>Acknowledged</Badge>}
                {alert.silenced && (
                  <Badge>Silenced{alert.silenced_until && ` until ${dateTime(alert.silenced_until)}`}</Badge>
                )}
              </div>
              <p className="hint">
                {joined(
                  `Began ${dateTime(alert.starts_at)}`,
                  alert.ends_at && `ended ${dateTime(alert.ends_at)}`,
                  lasted(alert),
                  `received ${dateTime(alert.created_at)}`,
                )}
              </p>
              <Labels labels={alert.labels} />
              <Annotations alert={alert} />
              <AlertLinks alert={alert} />
              {alert.left_out > 0 && (
                <Notice tone="warning">
                  Its sender left out {plural(alert.left_out, "other alert")}. Raise the sender's limit of alerts in a
                  message to get them.
                </Notice>
              )}
              <div className="row">
                {alert.investigation_id && (
                  <Link className="button primary" href={`/alerts/investigations/${alert.investigation_id}`}>
                    Investigation
                  </Link>
                )}
                {alert.incident_number && (
                  <Link className="button" href={`/alerts/incidents/${alert.incident_number}`}>
                    Incident {alert.incident_number}
                  </Link>
                )}
                {can("run") && alert.status === "firing" && !alert.acknowledged && act("acknowledge")}
                {can("run") &&
                  (alert.silenced ? act("unsilence") : <Button onClick={() => setOpen("silence")}>Silence</Button>)}
                {can("run") && act(alert.status === "firing" ? "resolve" : "reopen")}
                {can("run") && !alert.incident_number && hasOpenIncidents && (
                  <Button onClick={() => setOpen("attach")}>Attach to an incident</Button>
                )}
                {can("run") && alert.incident_number && (
                  <Button
                    onClick={() => api.detachAlert({ number: Number(alert.incident_number), alert_number: number })}
                  >
                    Detach
                  </Button>
                )}
              </div>
            </div>
            <Section title="History">
              <ol className="timeline">
                {alert.events.map(({ type, actor, timestamp }, position) => (
                  <li key={position}>
                    {humanize(type)}
                    <div className="hint">{joined(actor.type !== "system" && actor.name, dateTime(timestamp))}</div>
                  </li>
                ))}
              </ol>
            </Section>
          </>
        )}
      </Loaded>
      {open === "silence" && (
        <SilenceDialog
          silence={(hours) => api.actOnAlert({ number, body: { action: "silence", hours } })}
          onClose={close}
        />
      )}
      {open === "attach" && <AttachDialog alertNumber={number} onClose={close} />}
      {open === "delete" && (
        <Confirm title="Delete this alert?" verb="Delete" action={remove} onClose={close}>
          If it is its investigation's last, that and its thread go too.
        </Confirm>
      )}
    </Page>
  );
}
