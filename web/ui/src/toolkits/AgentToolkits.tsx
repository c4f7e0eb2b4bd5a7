/** The toolkit parts of an agent's form: setting a new toolkit up, and the toolkits that are stored inside the agent. */

import { Pencil, Trash2 } from "lucide-react";
import type { Definition } from "../api/agents";
import { api, client } from "../api/client";
import { useMe, useToolkits } from "../api/queries";
import { AddButton, Button, IconButton } from "../components/buttons";
import { Dialog } from "../components/Dialog";
import { Group, namedOptions, Select } from "../components/forms";
import { Item } from "../components/Page";
import { Loaded } from "../components/status";
import { showToast } from "../components/toasts";
import { useDraft } from "../components/useDraft";
import { type Entry, inFormWords, OTHER_KINDS, toolkitsChanged, useKindTitle } from "./entry";
import { NameField } from "./ToolkitFields";
import { ToolkitForm } from "./ToolkitForm";
import { whoMayUse } from "./ToolkitPages";

interface Props {
  value: Definition;
  onChange(changes: Definition): void;
  isNew?: boolean | undefined;
}

const withTool = (value: Definition, name: string) => [...new Set([...(value.tools ?? []), name])];

/** `onOpen` asks for a `ToolkitDialog`, whose form can't lie inside the agent's. */
export function AgentToolkits({ value, onChange, isNew, onOpen }: Props & { onOpen(name: string): void }) {
  const titleOf = useKindTitle();
  const agent = isNew ? undefined : value.name;
  const entries = Object.entries(value.toolsets ?? {});
  const without = (name: string) => Object.fromEntries(entries.filter(([other]) => other !== name));

  async function moveOut(name: string, toolkit: Entry) {
    await api.createToolkit({ body: { name, toolkit, agent, test: false } }).catch(inFormWords);
    onChange({ toolsets: without(name), tools: withTool(value, name) });
    await toolkitsChanged();
    showToast(`${name} is now a saved toolkit. Save the agent to have it use that.`);
  }
  return (
    <>
      <AddButton label="Set up a toolkit or MCP server" onClick={() => onOpen("")} />
      {entries.length > 0 && (
        <Group
          label="Its own toolkits"
          hint="Only this agent has these, and whoever uses it acts with their secrets. Save one to give it to other agents too."
        >
          <ul className="list">
            {entries.map(([name, entry]) => (
              <Item key={name} title={name} about={titleOf(entry.type)}>
                <Button aria-label={`Save as a toolkit: ${name}`} onClick={() => moveOut(name, entry)}>
                  Save as a toolkit
                </Button>
                <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => onOpen(name)} />
                <IconButton
                  icon={Trash2}
                  label={`Remove ${name}`}
                  onClick={() => onChange({ toolsets: without(name) })}
                />
              </Item>
            ))}
          </ul>
        </Group>
      )}
    </>
  );
}

/** Edits the agent's own toolkit of this name. With an empty name, it saves a new toolkit and gives it to the agent. */
export function ToolkitDialog({ name, value, onChange, isNew, onClose }: Props & { name: string; onClose(): void }) {
  const opened = value.toolsets?.[name];
  if (!opened) return <AddDialog onAdded={(added) => onChange({ tools: withTool(value, added) })} onClose={onClose} />;
  const save = (entry: Entry) => onChange({ toolsets: { ...value.toolsets, [name]: entry } });
  return (
    <EditDialog name={name} agent={isNew ? undefined : value.name} opened={opened} onSave={save} onClose={onClose} />
  );
}

function AddDialog({ onAdded, onClose }: { onAdded(name: string): void; onClose(): void }) {
  const { can } = useMe();
  const initial = { name: "", entry: { type: "mcp" } as Entry };
  const { values, change, field, close, notice } = useDraft("toolkit for an agent", initial, onClose);
  const { name, entry } = values;
  async function save() {
    await client.toolkits.create(name, entry, { test: false });
    onAdded(name);
    await toolkitsChanged();
    close();
  }
  return (
    <Dialog title="Set up a toolkit" onClose={close}>
      {notice}
      <Loaded query={useToolkits()}>
        {(kinds) => (
          <>
            <Select
              label="Kind"
              hint={whoMayUse(can("admin"))}
              value={entry.type}
              onChange={(type) => change({ entry: { type } })}
            >
              {namedOptions(
                [...kinds.filter((kind) => kind.open_to_callers), ...OTHER_KINDS].map((kind) => ({
                  id: kind.type,
                  name: kind.title,
                })),
              )}
            </Select>
            <ToolkitForm
              key={entry.type}
              name={name}
              {...field("entry")}
              submit="Save and add"
              onSave={save}
              onCancel={close}
            >
              <NameField {...field("name")} />
            </ToolkitForm>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

interface EditProps {
  name: string;
  agent: string | undefined;
  opened: Entry;
  onSave(entry: Entry): void;
  onClose(): void;
}

function EditDialog({ name, agent, opened, onSave, onClose }: EditProps) {
  const { values, field, close, notice } = useDraft(`toolkit ${name} of ${agent}`, { entry: opened }, onClose);
  async function done() {
    onSave(values.entry);
    close();
  }
  const form = { name, agent, ...field("entry"), onSave: done, onCancel: close };
  return (
    <Dialog title={`Edit ${name}`} onClose={close}>
      {notice}
      <Loaded query={useToolkits()}>{() => <ToolkitForm submit="Done" {...form} />}</Loaded>
    </Dialog>
  );
}
