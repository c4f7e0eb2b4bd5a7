import type { Schemas } from "@retinue/client";
import { Download, ScrollText } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { Button } from "../components/buttons";
import { options, Select, TextField } from "../components/forms";
import { LiveList, PAGE } from "../components/LiveList";
import { Item, Section } from "../components/Page";
import { SearchBox } from "../components/SearchBox";
import { Badge, Empty } from "../components/status";
import { download } from "../lib/download";
import { escapeInvisible, humanize, joined } from "../lib/format";
import { useDebounced } from "../lib/useDebounced";

const AREAS: Record<string, string> = {
  "sign-in": "Sign-ins",
  users: "Users and grants",
  tokens: "Tokens",
  agents: "Agents",
  calls: "Decided calls",
  settings: "Settings",
  credentials: "Credentials",
  toolkits: "Toolkits",
  tools: "Tools run by hand",
  "mcp-servers": "MCP logins",
  triggers: "Triggers",
  channels: "Channels",
  knowledge: "Knowledge",
  sessions: "Shared chats",
  audit: "Exports",
};
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The start of a day in the browser's time zone, so many days after the one that a date field holds. */
function dayStart(day: string, later = 0): string | undefined {
  const start = new Date(`${day}T00:00`);
  start.setDate(start.getDate() + later);
  return start.toJSON() ?? undefined;
}

/** The admins' tab that lists, filters and exports the audit log. */
export function AuditLog() {
  const [search, setSearch] = useState("");
  const [actor, setActor] = useState("");
  const [area, setArea] = useState("");
  const [outcome, setOutcome] = useState("");
  const [from, setFrom] = useState("");
  const [to, setTo] = useState("");
  const only = {
    q: useDebounced(search).trim() || undefined,
    actor: useDebounced(actor).trim() || undefined,
    area: area || undefined,
    outcome: (outcome || undefined) as Schemas["AuditEntry"]["outcome"] | undefined,
    since: dayStart(from),
    until: dayStart(to, 1),
  };
  const exportAll = async () => download("audit.csv", await api.exportAudit(only));
  return (
    <Section
      title="Audit log"
      about="Who signed in, changed what, and decided which call. It holds no messages or secrets."
      action={
        <Button icon={Download} onClick={exportAll}>
          Export CSV
        </Button>
      }
    >
      <div className="row">
        <SearchBox label="Search the log" value={search} onChange={setSearch} />
      </div>
      <div className="columns audit-filters">
        <TextField label="Who" placeholder="Anyone" maxLength={300} value={actor} onChange={setActor} />
        <Select label="What" value={area} onChange={setArea}>
          <option value="">Everything</option>
          {options(Object.keys(AREAS), (key) => AREAS[key] ?? key)}
        </Select>
        <Select label="Outcome" value={outcome} onChange={setOutcome}>
          <option value="">Any</option>
          {options(["done", "refused", "unknown"], humanize)}
        </Select>
        <TextField label="From" type="date" max="9998-12-31" value={from} onChange={setFrom} />
        <TextField label="To" type="date" max="9998-12-31" value={to} onChange={setTo} />
      </div>
      <LiveList
        key={JSON.stringify(only)}
        label="Entries"
        queryKey={["audit", only]}
        read={(cursor) => api.listAudit({ ...only, cursor, limit: PAGE })}
        pollMs={15_000}
        empty={
          <Empty icon={ScrollText} title="No entries">
            Nothing matches these filters.
          </Empty>
        }
      >
        {(entry) => <Entry key={entry.id} entry={entry} />}
      </LiveList>
    </Section>
  );
}

function Entry({ entry }: { entry: Schemas["AuditEntry"] }) {
  const { time, actor, action, target, outcome, details, address, via } = entry;
  const what = [humanize(action), target !== actor || action !== "sign_in" ? target : ""].join(" ");
  const facts = Object.entries(details).map(([name, value]) => `${humanize(name)}: ${inWords(value)}`);
  return (
    <Item
      title={escapeInvisible(joined(actor || "Not signed in", what.trim()))}
      about={
        <>
          {facts.length > 0 && <div>{escapeInvisible(joined(...facts))}</div>}
          <div>
            <time dateTime={time}>{exact.format(new Date(time))}</time>
            {address && ` · from ${address}`}
            {via && via !== "browser" && ` · with the token ${via}`}
          </div>
        </>
      }
    >
      {outcome === "refused" && <Badge tone="bad">Refused</Badge>}
      {outcome === "unknown" && <Badge tone="warning">Outcome unknown</Badge>}
    </Item>
  );
}

function inWords(value: unknown): string {
  if (Array.isArray(value)) return value.map(inWords).join(", ") || "none";
  if (value === null) return "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object") return `${value}`;
  const set = Object.entries(value).filter(([, each]) => inWords(each) !== "none");
  return `(${set.map(([name, each]) => `${name.replaceAll("_", " ")} ${inWords(each)}`).join("; ")})`;
}
