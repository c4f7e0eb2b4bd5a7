/** The dialogs that make a knowledge base, change its settings, and give it to an agent. */

import { useState } from "react";
import { Link, useLocation } from "wouter";
import { BecomesPrivate } from "../agents/Sharing";
import { type Definition, isCode } from "../api/agents";
import { api } from "../api/client";
import { refresh, useAgents, useMe } from "../api/queries";
import { Dialog } from "../components/Dialog";
import { Checkbox, type Controlled, Form, options, Select, TextArea, TextField } from "../components/forms";
import { Loaded, Notice } from "../components/status";
import { showToast } from "../components/toasts";
import { useDraft } from "../components/useDraft";
import type { Base } from "./status";

interface Settings {
  description: string;
  embedding_model: string | null;
  is_private: boolean;
}
type Props = { base: Base; onClose(): void };

export function NewBase({ onClose }: { onClose(): void }) {
  const initial = { name: "", settings: { description: "", embedding_model: null, is_private: true } as Settings };
  const { values, field, discard, close, notice } = useDraft("new base", initial, onClose);
  const { name, settings } = values;
  const [, navigate] = useLocation();
  async function create() {
    const made = await api.createBase({ body: { name: name.trim(), ...settings } });
    discard();
    navigate(`/knowledge/${made.name}`);
    void refresh("bases", "toolsets");
  }
  return (
    <Dialog title="New knowledge base" onClose={close}>
      <Form submit="Create" action={create} onCancel={close}>
        {notice}
        <TextField
          label="Name"
          hint="Lower-case letters, digits, - and _. Agents list it by this name."
          required
          maxLength={40}
          {...field("name")}
        />
        <SettingsFields {...field("settings")} />
      </Form>
    </Dialog>
  );
}

export function EditBase({ base: { name, description, is_private, settings }, onClose }: Props) {
  const embedding_model = (settings.embedding_model as string | undefined) ?? null;
  const saved: Settings = { description, is_private, embedding_model };
  const { values, field, close, notice } = useDraft(`base ${name}`, { opened: saved, edited: saved }, onClose);
  const { opened, edited } = values;
  async function save() {
    const changed = Object.entries(edited).filter(([key, value]) => value !== opened[key as keyof Settings]);
    await api.changeBase({ name, body: Object.fromEntries(changed) });
    void refresh("toolsets");
    await refresh("bases");
  }
  return (
    <Dialog title={`Edit ${name}`} onClose={close}>
      <Form submit="Save" action={save} onDone={close} onCancel={close}>
        {notice}
        <SettingsFields {...field("edited")} />
      </Form>
    </Dialog>
  );
}

function SettingsFields({ value, onChange }: Controlled<Settings>) {
  return (
    <>
      <TextArea
        label="Description"
        hint="What is in it. The model reads this to know when to search."
        maxLength={1000}
        value={value.description}
        onChange={(description) => onChange({ ...value, description })}
      />
      {useMe().can("admin") ? (
        <>
          <TextField
            label="Embedding model"
            hint="As provider/model, which is sent the documents' text. With none, it is searched by keywords alone."
            placeholder="The server's, if it has one"
            value={value.embedding_model ?? ""}
            onChange={(model) => onChange({ ...value, embedding_model: model.trim() || null })}
          />
          <Checkbox
            label="Others can be granted it"
            hint="Admins, members who are granted it, and whoever runs an admin's agent that has it can then read all of it."
            value={!value.is_private}
            onChange={(isShared) => onChange({ ...value, is_private: !isShared })}
          />
        </>
      ) : (
        <p className="hint">Only you can search it.</p>
      )}
    </>
  );
}

export function GiveToAgent({ base: { name, is_private }, onClose }: Props) {
  const { user, canChange } = useMe();
  const agents = useAgents();
  const [chosen, choose] = useState("");
  const offered = (agents.data ?? [])
    .filter((agent) => canChange(agent) && !isCode(agent.definition) && (!is_private || agent.owner === user.name))
    .map((agent) => agent.name);
  async function give() {
    const { definition, version } = await api.readAgent({ name: chosen });
    const tools = [...new Set([...((definition as Definition).tools ?? []), name])];
    await api.updateAgent({ name: chosen, base_version: version, body: { ...definition, tools } });
    showToast(`${chosen} can now search ${name}.`);
    await refresh("agents");
  }
  return (
    <Dialog title={`Give ${name} to an agent`} onClose={onClose}>
      <Loaded query={agents}>
        {() =>
          offered.length > 0 ? (
            <Form submit="Add to its tools" action={give} onDone={onClose} onCancel={onClose}>
              <Select label="Agent" required value={chosen} onChange={choose}>
                <option value="">Choose one</option>
                {options(offered)}
              </Select>
              <Notice tone="warning">
                {is_private
                  ? "This base is private, so nobody but you can then run that agent."
                  : "Whoever can run that agent can then read all of this base."}
              </Notice>
              {chosen && !is_private && <BecomesPrivate agent={chosen} />}
            </Form>
          ) : (
            <p>
              You have no saved agent. <Link href="/agents/_new">Make one</Link>, and tick {name} among its tools.
            </p>
          )
        }
      </Loaded>
    </Dialog>
  );
}
