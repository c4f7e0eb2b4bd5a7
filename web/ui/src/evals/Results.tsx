/** Shows a comparison: each side's totals, and for each case or past turn the sides next to each other. */

import type { Schemas } from "@retinue/client";
import { memo, type ReactNode } from "react";
import { Link } from "wouter";
import { Collapsible } from "../components/Collapsible";
import { Section } from "../components/Page";
import { Badge, Loading, type Tone } from "../components/status";
import { withoutConfigKeys } from "../lib/config-keys";
import { count, dollars, escapeInvisible, formatUsage, joined, json, plural, totalTokens } from "../lib/format";
import { type Cell, type Comparison, type Row, runOf, type Side } from "./comparison";

const OUTCOMES: Record<Schemas["Replay"]["outcome"], [string, Tone | undefined]> = {
  same: ["Same as recorded", "good"],
  answer_changed: ["Another answer", undefined],
  diverged: ["Other calls", "warning"],
  failed: ["Failed", "bad"],
};
const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

export function Results({ comparison: { sides, rows, stop }, action }: { comparison: Comparison; action: ReactNode }) {
  const cells = rows.flatMap((row) => row.cells);
  const done = cells.filter(Boolean).length;
  const progress = `${done} of ${plural(cells.length, "run")}${stop || done === cells.length ? "" : ", then stopped"}`;
  return (
    <Section title="Results" about={<span role="status">{progress}</span>} action={action}>
      {stop && <progress aria-label="Runs made" value={done} max={cells.length} />}
      <div className="sides" ref={reveal}>
        {sides.map((side, column) => (
          <Totals key={side.label} side={side} rows={rows} column={column} />
        ))}
      </div>
      {rows.map((row, position) => (
        <RowView key={position} row={row} sides={sides} isRunning={Boolean(stop)} />
      ))}
    </Section>
  );
}

function Totals({ side, rows, column }: { side: Side; rows: Row[]; column: number }) {
  const cells = rows.map((row) => row.cells[column]);
  const attempts = cells.flatMap((cell) => (cell && "attempt" in cell ? [cell.attempt] : []));
  const replays = cells.flatMap((cell) => (cell && "replay" in cell ? [cell.replay] : []));
  const usages = cells.flatMap((cell) => runOf(cell)?.usage ?? []);
  const cases = rows.filter((row) => row.isCase).length;
  const alike = replays.filter(({ outcome }) => outcome === "same" || outcome === "answer_changed").length;
  const costs = usages.flatMap((usage) => usage.cost ?? []);
  return (
    <div className="card">
      <h3>{side.label}</h3>
      {cases > 0 && <p>{`${attempts.filter((each) => each.passed).length} of ${plural(cases, "case")} passed`}</p>}
      {rows.length > cases && <p>{`${alike} of ${plural(rows.length - cases, "past turn")} made the same calls`}</p>}
      <p className="hint">
        {joined(`${count(sum(usages.map(totalTokens)))} tokens`, costs.length > 0 && dollars(sum(costs)))}
      </p>
    </div>
  );
}

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);

const RowView = memo(({ row, sides, isRunning }: { row: Row; sides: Side[]; isRunning: boolean }) => {
  const [replay] = row.cells.flatMap((cell) => (cell && "replay" in cell ? [cell.replay] : []));
  const rated = replay?.feedback && `, rated ${replay.feedback.rating}`;
  return (
    <article className="card stack result" aria-label={row.title}>
      <h3>{row.sessionId ? <Link href={`/chat/${row.sessionId}`}>{row.title}</Link> : row.title}</h3>
      <div className="sides">
        {sides.map((side, column) => (
          <div key={side.label} className="stack">
            <CellView label={side.label} cell={row.cells[column]} isRunning={isRunning} />
          </div>
        ))}
      </div>
      {replay && (
        <Collapsible className="aside" summary={`As it was recorded${rated ?? ""}`}>
          {replay.feedback?.note && <p className="hint">{replay.feedback.note}</p>}
          <RunView run={replay.recorded} />
        </Collapsible>
      )}
    </article>
  );
});

function CellView({ label, cell, isRunning }: { label: string; cell: Cell; isRunning: boolean }) {
  const heading = ([text, tone]: [string, Tone | undefined]) => (
    <div className="row">
      <span className="hint">{label}</span>
      <Badge tone={tone}>{text}</Badge>
    </div>
  );
  if (!cell) return isRunning ? <Loading>{label}</Loading> : heading(["Not run", undefined]);
  if ("error" in cell) {
    return (
      <>
        {heading(["Not run", "bad"])}
        <p className="bad">{withoutConfigKeys(cell.error)}</p>
      </>
    );
  }
  if ("attempt" in cell) {
    const { passed, checks, run } = cell.attempt;
    const told = checks.filter((check) => !check.passed || check.judged_by);
    return (
      <>
        {heading(passed ? ["Passed", "good"] : ["Failed", "bad"])}
        <RunView run={run} />
        {told.map(({ passed, detail, judged_by }, position) => (
          <p key={position} className={passed ? "hint" : "hint bad"}>
            {judged_by && <strong>Judged by the model {judged_by}: </strong>}
            {judged_by ? detail : withoutConfigKeys(detail)}
          </p>
        ))}
      </>
    );
  }
  const { outcome, divergence, replayed } = cell.replay;
  return (
    <>
      {heading(OUTCOMES[outcome])}
      <RunView run={replayed} />
      {divergence && (
        <p className="hint warning">
          Call {divergence.after + 1} was {shown(divergence.recorded)}, and is now {shown(divergence.replayed)}.
        </p>
      )}
    </>
  );
}

const shown = (call: Schemas["RunCall"] | null) =>
  call ? <code>{escapeInvisible(`${call.name} ${JSON.stringify(call.arguments)}`.slice(0, 500))}</code> : "none";

function RunView({ run }: { run: Schemas["Run"] }) {
  const { output, error, calls, usage } = run;
  return (
    <>
      {output !== null && <p className="said">{typeof output === "string" ? output : json(output)}</p>}
      {error && <p className="said bad">{withoutConfigKeys(error)}</p>}
      {calls.length > 0 && (
        <Collapsible className="aside" summary={plural(calls.length, "tool call")}>
          {calls.map((call, position) => (
            <p key={position} className="hint">
              {shown(call)} {call.is_missing ? <Badge tone="warning">No result for it</Badge> : call.result}
            </p>
          ))}
        </Collapsible>
      )}
      <p className="hint">{joined(run.model, formatUsage(usage))}</p>
    </>
  );
}
