/** Alerts as the rows of a list, with what tells them apart, and the links that an alert brings. */

import type { Schemas } from "@retinue/client";
import { Collapsible } from "../components/Collapsible";
import { Item } from "../components/Page";
import { duration, fromNow, humanize, joined, plural } from "../lib/format";
import { ExternalLink } from "../markdown/Markdown";
import { StatusBadge } from "./shared";

type Alert = Schemas["Alert"];
type Labels = Alert["labels"];

const LABELS_SHOWN = 3;
const ROWS_SHOWN_UNASKED = 3;

/** Sums up labels in a line. Those that differ among the `others` come first. */
export function labelSummary(labels: Labels, others: Labels[] = []): string {
  const all = Object.entries(labels).filter(([name]) => name !== "alertname" && name !== "severity");
  const differing = all.filter(([name, value]) => others.some((other) => other[name] !== value));
  const shown = (differing.length ? differing : all).slice(0, LABELS_SHOWN);
  return shown.map(([name, value]) => `${name}=${value.slice(0, 80)}`).join(", ");
}

export const lasted = ({ starts_at, ends_at }: Alert) =>
  ends_at && ends_at !== starts_at && `lasted ${duration(Math.max(Date.parse(ends_at) - Date.parse(starts_at), 0))}`;

export function AlertItem({ alert, among = [] }: { alert: Alert; among?: Alert[] }) {
  const { number, name, annotations, starts_at, ends_at, status, severity, acknowledged, silenced } = alert;
  const namesakes = among.filter((each) => each.name === name).map((each) => each.labels);
  const about = joined(
    labelSummary(alert.labels, namesakes),
    annotations.summary?.slice(0, 300),
    ends_at ? `ended ${fromNow(ends_at)}` : `began ${fromNow(starts_at)}`,
    lasted(alert),
    acknowledged && !ends_at && "acknowledged",
  );
  return (
    <Item title={name} href={`/alerts/${number}`} about={about}>
      <StatusBadge of={status === "resolved" ? status : silenced ? "silenced" : severity} />
    </Item>
  );
}

/** The alerts of an investigation or an incident. More than a few are folded away. */
export function LinkedAlerts({ alerts, total }: { alerts: Alert[]; total: number }) {
  const list = (
    <ul className="list" aria-label="Alerts">
      {alerts.map((alert) => (
        <AlertItem key={alert.number} alert={alert} among={alerts} />
      ))}
    </ul>
  );
  if (alerts.length <= ROWS_SHOWN_UNASKED) return list;
  const firing = alerts.filter((alert) => alert.status === "firing").length;
  const summary =
    total > alerts.length
      ? `Show the ${alerts.length} most urgent of ${plural(total, "alert")}`
      : joined(firing && `${firing} firing`, firing < alerts.length && `${alerts.length - firing} resolved`);
  return <Collapsible summary={summary}>{list}</Collapsible>;
}

/** Returns an alert's web links by name: the annotations that are one, such as `runbook_url`, and its sender's. */
function linksOf({ annotations, links, generator_url }: Alert): [name: string, url: string][] {
  const sent = Object.entries({ source: generator_url, ...links }).map(([name, url]): [string, string] => [
    name === "silence" ? "silence in Grafana" : name,
    url,
  ]);
  return [...Object.entries(annotations), ...sent].filter(([, url]) => isWebLink(url));
}

export const isWebLink = (text: string) => /^https?:\/\/\S+$/i.test(text.trim());

export function AlertLinks({ alert }: { alert: Alert }) {
  const links = linksOf(alert);
  return (
    links.length > 0 && (
      <div className="row links">
        {links.map(([name, url], position) => (
          <ExternalLink key={position} url={url.trim()}>
            {humanize(name.replace(/(?<=.)_?(url|link)$/i, ""))}
          </ExternalLink>
        ))}
      </div>
    )
  );
}
