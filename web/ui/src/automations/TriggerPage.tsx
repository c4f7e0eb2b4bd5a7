import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { CalendarOff, Pause, Pencil, Play, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api, hasStatus } from "../api/client";
import { queryClient, refresh } from "../api/queries";
import { Button } from "../components/buttons";
import { Collapsible } from "../components/Collapsible";
import { Confirm } from "../components/Dialog";
import { POLL_MS } from "../components/LiveList";
import { Menu } from "../components/Menu";
import { Page, Section, Tabs } from "../components/Page";
import { Empty, Loaded, Notice } from "../components/status";
import { Arguments, CopyField } from "../components/text";
import { showToast } from "../components/toasts";
import { Deliveries, Runs } from "./History";
import { NextTimes } from "./NextTimes";
import { StatusBadge } from "./status";
import { EditTrigger, TestDelivery } from "./TriggerDialogs";

type Trigger = Schemas["TriggerInfo"];

/** The page of one trigger: when it runs, its settings, and its past runs and deliveries. */
export function TriggerPage({ id, tab }: { id: string; tab: string | undefined }) {
  const query = useQuery({
    queryKey: ["triggers", id],
    queryFn: () => api.readTrigger({ trigger_id: id }),
    refetchInterval: POLL_MS,
  });
  if (hasStatus(query.error, 404)) {
    return (
      <Page title="Trigger" back="/automations">
        <Empty icon={CalendarOff} title="This trigger isn't here">
          It has been deleted, or doesn't name you.
        </Empty>
      </Page>
    );
  }
  const here = `/automations/${id}`;
  const actions = query.data?.may_change && <Actions trigger={query.data} />;
  return (
    <Page title={query.data?.name ?? "Trigger"} back="/automations" actions={actions}>
      <Loaded query={query}>
        {(trigger) => (
          <>
            <Summary trigger={trigger} />
            {trigger.url ? (
              <div className="stack">
                <Tabs label="History" tabs={{ [here]: "Runs", [`${here}/deliveries`]: "Deliveries" }} />
                {tab === "deliveries" ? <Deliveries trigger={trigger} /> : <Runs trigger={trigger} />}
              </div>
            ) : (
              <Section title="Runs">
                <Runs trigger={trigger} />
              </Section>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ trigger }: { trigger: Trigger }) {
  const [open, setOpen] = useState<"run" | "edit" | "delete">();
  const [, navigate] = useLocation();
  const path = { trigger_id: trigger.id };
  const close = () => setOpen(undefined);
  async function run(body: Schemas["ManualRun"]) {
    await api.runTrigger({ ...path, body });
    navigate(`/automations/${trigger.id}`, { replace: true });
    showToast("The run is queued.");
    await refresh("triggers");
  }
  async function remove() {
    await api.deleteTrigger(path);
    navigate("/automations", { replace: true });
    queryClient.removeQueries({ queryKey: ["triggers", trigger.id] });
    await queryClient.invalidateQueries({ queryKey: ["triggers", "list"] });
  }
  return (
    <>
      <Button tone="primary" onClick={() => (trigger.url ? setOpen("run") : run({}))}>
        Run now
      </Button>
      {trigger.source === "api" && (
        <Menu
          label="Trigger actions"
          choices={[
            { label: "Edit", icon: Pencil, action: () => setOpen("edit") },
            { label: "Delete", icon: Trash2, isDangerous: true, action: () => setOpen("delete") },
          ]}
        />
      )}
      {open === "run" && <TestDelivery id={trigger.id} run={run} onClose={close} />}
      {open === "edit" && <EditTrigger trigger={trigger} onClose={close} />}
      {open === "delete" && (
        <Confirm title={`Delete ${trigger.name}?`} verb="Delete" action={remove} onClose={close}>
          It starts no more runs, and its history goes. The chats of its runs stay.
        </Confirm>
      )}
    </>
  );
}

function Summary({ trigger }: { trigger: Trigger }) {
  const { id, agent, source, user, owner, when, status, url, next_times, paused_because, may_change } = trigger;
  const isPaused = status === "paused";
  async function toggle() {
    await (isPaused ? api.resumeTrigger : api.pauseTrigger)({ trigger_id: id });
    await refresh("triggers");
  }
  const agentLink = <Link href={`/agents/${encodeURIComponent(agent)}`}>{agent}</Link>;
  return (
    <section className="card stack" aria-label="Trigger">
      <div className="row when">
        <h2 className="grow">{when}</h2>
        <StatusBadge of={status} />
        {may_change && status !== "ended" && (
          <Button icon={isPaused ? Play : Pause} onClick={toggle}>
            {isPaused ? "Resume" : "Pause"}
          </Button>
        )}
      </div>
      {paused_because && <Notice tone="warning">{paused_because}</Notice>}
      {url && <CopyField label="Address" value={url} />}
      {status === "active" && next_times.length > 0 && <NextTimes times={next_times} />}
      <p className="hint">
        It runs {agentLink} as {user}.{" "}
        {source === "file" && "It is written in that agent's file, under triggers. Edit the file to change it. "}
        {source === "agent" && "It is a part of that agent. Change it there, under “Other settings”. "}
        {!may_change &&
          `Only ${source === "file" || owner !== user ? "" : `${owner} or `}an admin can run or pause it.`}
      </p>
      <Collapsible className="aside" summary="Settings">
        <Arguments values={trigger.settings} />
      </Collapsible>
    </section>
  );
}
