/** What depends on a toolset: its agents, its knowledge bases and its grants. Deleting it names them first. */

import { all, type Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { BecomesPrivate } from "../agents/Sharing";
import { api, client } from "../api/client";
import { refresh, useAgents, useMe } from "../api/queries";
import { AddButton, IconButton } from "../components/buttons";
import { Dialog } from "../components/Dialog";
import { Form, options, Select } from "../components/forms";
import { Item, Section } from "../components/Page";
import { Loaded, Notice } from "../components/status";
import { showToast } from "../components/toasts";
import { joined } from "../lib/format";
import { toolkitsChanged, useUses } from "./entry";

const isPartOf = (toolset: string) => (name: string) => name === toolset || name.startsWith(`${toolset}__`);

function Dependents({ uses }: { uses: Schemas["ToolsetUses"] }) {
  const rows = (names: string[], section: string, about: string) =>
    names.map((name) => (
      <Item key={name} title={name} about={about} href={`/${section}/${encodeURIComponent(name)}`} />
    ));
  return (
    <ul className="list">
      {rows(uses.agents, "agents", "Agent")}
      {rows(uses.knowledge_bases, "knowledge", "Knowledge base")}
    </ul>
  );
}

const isUsed = (uses: Schemas["ToolsetUses"]) => uses.agents.length + uses.knowledge_bases.length > 0;

/** Lists the agents and knowledge bases that have a toolset. With `mayGive`, it can be given to another agent. */
export function UsedBy({ name, mayGive }: { name: string; mayGive: boolean }) {
  const [isGiving, setGiving] = useState(false);
  const uses = useUses(name);
  return (
    <Section title="Used by" action={mayGive && <AddButton label="Give to an agent" onClick={() => setGiving(true)} />}>
      <Loaded query={uses}>
        {(found) => (isUsed(found) ? <Dependents uses={found} /> : <p className="hint">No agent has it yet.</p>)}
      </Loaded>
      {isGiving && <GiveDialog name={name} has={uses.data?.agents ?? []} onClose={() => setGiving(false)} />}
    </Section>
  );
}

function GiveDialog({ name, has, onClose }: { name: string; has: string[]; onClose(): void }) {
  const { canChange } = useMe();
  const [agent, setAgent] = useState("");
  const own = (useAgents().data ?? []).filter((each) => canChange(each) && !has.includes(each.name));
  async function give() {
    const latest = agent ? await api.readAgent({ name: agent }) : undefined;
    const before: Schemas["AgentSpec"] = latest?.definition ?? { name: `${name}-agent` };
    if (before.toolsets?.[name])
      throw new Error(`${agent} has a toolkit of its own called ${name}. Remove that first.`);
    const body = { ...before, tools: [...(before.tools ?? []), name] };
    const saved = await (latest
      ? api.updateAgent({ name: agent, base_version: latest.version, body })
      : api.createAgent({ body }));
    await refresh("agents", "toolset-uses");
    showToast(`Saved ${saved.name} as version ${saved.version}.`);
  }
  return (
    <Dialog title={`Give ${name} to an agent`} onClose={onClose}>
      <Form submit="Give" action={give} onDone={onClose} onCancel={onClose}>
        <Select
          label="Agent"
          hint="Whoever uses the agent can act with this toolkit."
          value={agent}
          onChange={setAgent}
        >
          <option value="">A new one, called {name}-agent</option>
          {options(own.map((each) => each.name))}
        </Select>
        {agent && <BecomesPrivate agent={agent} />}
      </Form>
    </Dialog>
  );
}

/** Lists the members who may put a toolset in their own agents, for an admin to change. */
export function Grants({ name }: { name: string }) {
  const [isAdding, setAdding] = useState(false);
  const [chosen, setChosen] = useState("");
  const uses = useUses(name);
  const users = useQuery({
    queryKey: ["users", "to-grant"],
    queryFn: () => all((cursor) => api.listUsers({ cursor })),
  });
  const granted = uses.data?.granted_to ?? [];
  const others = (users.data ?? []).filter((user) => user.role === "member" && !granted.includes(user.name));
  async function change(user: string, added: string[]) {
    const { tools } = await api.readUser({ name: user });
    const kept = tools.filter((each) => !isPartOf(name)(each));
    await api.changeUser({ name: user, body: { tools: [...kept, ...added], expected: { tools } } });
    await refresh("users", "toolset-uses");
  }
  function row(user: Schemas["User"]) {
    const own = user.tools.filter(isPartOf(name));
    const about = joined(
      own.length > 0 && (own.includes(name) ? "All its tools" : `Only ${own.join(", ")}`),
      user.group_tools.some(isPartOf(name)) && "Through a group, under Settings, Sign-in",
    );
    return (
      <Item key={user.name} title={user.name} about={about || "By a pattern, under Settings, Users or Sign-in"}>
        {own.length > 0 && (
          <IconButton icon={Trash2} label={`Revoke from ${user.name}`} onClick={() => change(user.name, [])} />
        )}
      </Item>
    );
  }
  const close = () => {
    setAdding(false);
    setChosen("");
  };
  return (
    <Section
      title="Granted to"
      about="These members can put it in their own agents and chats."
      action={<AddButton label="Grant" onClick={() => setAdding(true)} />}
    >
      <Loaded query={users}>
        {(known) =>
          granted.length ? (
            <ul className="list">{known.filter((user) => granted.includes(user.name)).map(row)}</ul>
          ) : (
            <p className="hint">Only admins have it.</p>
          )
        }
      </Loaded>
      {isAdding && (
        <Dialog title={`Grant ${name}`} onClose={close}>
          <Form submit="Grant" action={() => change(chosen, [name])} onDone={close} onCancel={close}>
            <Select
              label="Member"
              hint="They act with its stored secret, unless they store credentials of their own."
              required
              value={chosen}
              onChange={setChosen}
            >
              <option value="">{others.length ? "Choose one" : "There is no other member"}</option>
              {options(others.map((user) => user.name))}
            </Select>
          </Form>
        </Dialog>
      )}
    </Section>
  );
}

export function DeleteDialog({ name, onClose }: { name: string; onClose(): void }) {
  const [, navigate] = useLocation();
  const query = useQuery({ queryKey: ["to-delete", name], queryFn: () => client.toolkits.uses(name), gcTime: 0 });
  async function remove(force: boolean) {
    await client.toolkits.delete(name, { force }).catch(async (error) => {
      await query.refetch(); // something has begun to use it meanwhile
      throw error;
    });
    navigate("/toolkits", { replace: true });
    await toolkitsChanged();
  }
  return (
    <Dialog title={`Delete ${name}?`} onClose={onClose}>
      <Loaded query={query}>
        {(uses) => (
          <Form
            submit={isUsed(uses) ? "Delete anyway" : "Delete"}
            isDangerous
            action={() => remove(isUsed(uses))}
            onCancel={onClose}
          >
            {isUsed(uses) && (
              <>
                <Notice tone="warning">
                  These use it. Until it is taken out of them, an agent can't start, nor can its triggers, and a
                  knowledge base can't sync that source.
                </Notice>
                <Dependents uses={uses} />
              </>
            )}
            <p>
              Its settings and its secret are erased.
              {uses.granted_to.length > 0 && ` It is taken away from ${uses.granted_to.join(", ")}.`}
            </p>
          </Form>
        )}
      </Loaded>
    </Dialog>
  );
}
