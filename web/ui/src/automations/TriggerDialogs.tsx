/** The dialogs that make a trigger, edit one, and try a webhook. */

import { Problem, type Schemas } from "@retinue/client";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client";
import { refresh, useAgents } from "../api/queries";
import { Dialog } from "../components/Dialog";
import { Form, Group, options, Select, TextField } from "../components/forms";
import { JsonField } from "../components/JsonField";
import { Loaded, Notice } from "../components/status";
import { CopyField } from "../components/text";
import { useDraft } from "../components/useDraft";
import { conflicts, useEdit } from "../components/useEdit";
import { browserZone, FIRST_SCHEDULE, type Settings, toSave } from "./settings";
import { TriggerFields } from "./TriggerFields";

type Trigger = Schemas["TriggerInfo"];

/** The dialog that makes a trigger, by default for this agent. It then shows a secret that the server has made. */
export function NewTrigger({ agent: suggested, onClose }: { agent: string; onClose(): void }) {
  const initial = { chosen: suggested, settings: { schedule: FIRST_SCHEDULE, timezone: browserZone() } as Settings };
  const { values, field, discard, close, notice } = useDraft("new trigger", initial, onClose);
  const { chosen, settings } = values;
  const [made, setMade] = useState<Trigger>();
  const [, navigate] = useLocation();
  const agents = useAgents();
  async function create(agent: string) {
    const trigger = await api.createTrigger({ body: { ...toSave(settings), agent } });
    discard();
    if (trigger.url && !toSave(settings).secret) setMade(trigger);
    else navigate(`/automations/${trigger.id}`);
    await refresh("triggers");
  }
  if (made) return <NewSecret trigger={made} onClose={() => navigate(`/automations/${made.id}`)} />;
  return (
    <Dialog title="New trigger" onClose={close}>
      <Loaded query={agents}>
        {(listed) => {
          const names = listed.filter(({ error }) => !error).map(({ name }) => name);
          const agent = names.includes(chosen) ? chosen : names[0];
          return agent ? (
            <Form submit="Create" action={() => create(agent)} onCancel={close}>
              {notice}
              <Select label="Agent or workflow" value={agent} onChange={field("chosen").onChange}>
                {options(names)}
              </Select>
              <TriggerFields agent={agent} {...field("settings")} />
            </Form>
          ) : (
            <Notice>
              A trigger starts an agent, so <Link href="/agents">make one</Link> first.
            </Notice>
          );
        }}
      </Loaded>
    </Dialog>
  );
}

function NewSecret({ trigger: { url, settings }, onClose }: { trigger: Trigger; onClose(): void }) {
  return (
    <Dialog title="Your new webhook" onClose={onClose}>
      <Form submit="Done" action={async () => onClose()}>
        <p>Give these to its sender. Copy the secret now, since it is not shown again.</p>
        <Group label="Address">
          <CopyField label="Address" value={url ?? ""} />
        </Group>
        <Group label="Secret">
          <CopyField label="Secret" value={`${settings.secret}`} />
        </Group>
      </Form>
    </Dialog>
  );
}

/** The dialog that edits a trigger. It saves the keys that were changed here on top of the latest settings. */
export function EditTrigger({ trigger, onClose }: { trigger: Trigger; onClose(): void }) {
  const initial: Record<"opened" | "settings", Settings> = { opened: trigger.settings, settings: trigger.settings };
  const { values, field, close, notice } = useDraft(`trigger ${trigger.id}`, initial, onClose);
  const { opened, settings } = values;
  const edit = useEdit();
  const path = { trigger_id: trigger.id };
  const readLatest = async () => (await api.readTrigger(path)).settings;
  async function save() {
    const emptied = Object.fromEntries(Object.keys(opened).map((key) => [key, null]));
    await edit.save({
      opened,
      edited: { ...emptied, ...toSave(settings) },
      async send(changes, expected) {
        const latest = await readLatest();
        if (conflicts(latest, changes, expected).length) {
          throw new Problem({ status: 409, code: "conflict", detail: "Someone else has changed this meanwhile." });
        }
        await api.changeTrigger({ ...path, body: toSave({ ...latest, ...changes }) });
      },
      readLatest,
    });
    await refresh("triggers");
  }
  return (
    <Dialog title={`Edit ${trigger.name}`} onClose={close}>
      <Form submit="Save" action={save} onDone={close} onCancel={close}>
        {notice}
        <TriggerFields agent={trigger.agent} opened={opened} {...field("settings")} />
        {edit.notice}
      </Form>
    </Dialog>
  );
}

/** The dialog that runs a webhook's trigger with a body that is typed. */
export function TestDelivery({
  id,
  run,
  onClose,
}: {
  id: string;
  run(body: Schemas["ManualRun"]): Promise<void>;
  onClose(): void;
}) {
  const { values, field, close, notice } = useDraft(`run of ${id}`, { body: {} as unknown, event: "" }, onClose);
  return (
    <Dialog title="Run now" onClose={close}>
      <Form submit="Run" action={() => run(values)} onDone={close} onCancel={close}>
        {notice}
        <p>This starts a real run, with these in place of a delivery's. The filter is not applied.</p>
        <JsonField label="Body" rows={6} {...field("body")} />
        <TextField label="Event" placeholder="pull_request" maxLength={100} {...field("event")} />
      </Form>
    </Dialog>
  );
}
