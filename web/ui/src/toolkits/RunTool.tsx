import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { api } from "../api/client";
import { refresh, useApprovals } from "../api/queries";
import { WaitingCall } from "../approvals/WaitingCall";
import { isFinished } from "../chat/transcript/steps";
import { Form, options, Select } from "../components/forms";
import { Section } from "../components/Page";
import { SchemaFields } from "../components/SchemaFields";
import { Loading, Notice } from "../components/status";
import { Verbatim } from "../components/text";
import { useKeptState } from "../components/useKeptState";
import { withoutConfigKeys } from "../lib/config-keys";
import { formValue, type Values } from "../lib/json-schema";

/** Runs one tool by hand, from a form. */
export function RunTool({ tools }: { tools: Schemas["ToolSpec"][] }) {
  const [name, setName] = useKeptState(`tool to run at ${location.pathname}`, "");
  const tool = tools.find((each) => each.name === name) ?? tools[0];
  if (!tool) return null;
  return (
    <Section
      title="Run a tool"
      about="It really runs, without a model, and is logged and approved like any other call."
    >
      <div className="card stack">
        <Select label="Tool" hint={tool.description} value={tool.name} onChange={setName}>
          {options(tools.map((each) => each.name))}
        </Select>
        <Run key={tool.name} tool={tool} />
      </div>
    </Section>
  );
}

function Run({ tool }: { tool: Schemas["ToolSpec"] }) {
  const [values, setValues] = useKeptState<Values>(`arguments of ${tool.name}`, {});
  const [first, setFirst] = useState<Schemas["Result"]>();
  async function run() {
    setFirst(undefined);
    const given = formValue(tool.parameters, values) as Values;
    setFirst(await api.runTool({ body: { tool: tool.name, arguments: given } }));
    await refresh("sessions", "approvals");
  }
  return (
    <>
      <Form submit="Run" action={run}>
        <SchemaFields schema={tool.parameters} values={values} onChange={setValues} />
      </Form>
      {first && <Outcome first={first} />}
    </>
  );
}

function Outcome({ first }: { first: Schemas["Result"] }) {
  const { session_id, task_id } = first;
  const { data: result } = useQuery({
    queryKey: ["result", task_id],
    queryFn: () => api.readResult({ session_id, task_id }),
    initialData: first,
    refetchInterval: ({ state }) => !isFinished(state.data?.status ?? "") && 500,
  });
  const pending = useApprovals().data?.filter((each) => each.session_id === session_id) ?? [];
  return (
    <div className="stack">
      {pending.map(({ call, may_approve }) => (
        <WaitingCall key={call.call_id} sessionId={session_id} call={call} mayApprove={may_approve} />
      ))}
      {!isFinished(result.status) && !pending.length && <Loading>Running…</Loading>}
      {result.status === "done" && <Verbatim label="Result" text={`${result.output}`} />}
      {isFinished(result.status) && result.status !== "done" && (
        <Notice tone="bad">{withoutConfigKeys(result.error ?? "It was stopped.")}</Notice>
      )}
      <Link className="hint" href={`/chat/${session_id}`}>
        See its log
      </Link>
    </div>
  );
}
