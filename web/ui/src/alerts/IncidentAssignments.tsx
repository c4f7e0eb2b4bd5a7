/** An incident's roles and tasks, and the dialogs that assign them. */

import type { Schemas } from "@retinue/client";
import { Pencil, X } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { useMe } from "../api/queries";
import { AddButton, IconButton } from "../components/buttons";
import { Dialog } from "../components/Dialog";
import { Form, namedOptions, Select, TextArea, TextField } from "../components/forms";
import { Item, Section } from "../components/Page";
import { Arguments } from "../components/text";
import { useDraft } from "../components/useDraft";
import { humanize, joined } from "../lib/format";
import { useDispatchAgents } from "./live-updates";
import { humanizedOptions, StatusBadge } from "./shared";

const ROLES = ["incident_commander", "communications_lead", "responder"] as const;
type Role = (typeof ROLES)[number];

export function Roles({ incident: { number, roles } }: { incident: Schemas["Incident"] }) {
  const mayAct = useMe().can("run");
  const [edited, setEdited] = useState<Role>();
  return (
    <Section title="Roles">
      <ul className="list">
        {ROLES.map((role) => {
          const held = roles.find((each) => each.role_type === role);
          return (
            <Item
              key={role}
              title={humanize(role)}
              about={held ? joined(held.holder.name, held.scope_description) : "Nobody"}
            >
              {mayAct && (
                <IconButton icon={Pencil} label={`Give the role ${humanize(role)}`} onClick={() => setEdited(role)} />
              )}
              {mayAct && held && (
                <IconButton
                  icon={X}
                  label={`End the role ${humanize(role)}`}
                  onClick={() => api.endRole({ number, role })}
                />
              )}
            </Item>
          );
        })}
      </ul>
      {edited && <RoleDialog number={number} role={edited} onClose={() => setEdited(undefined)} />}
    </Section>
  );
}

function RoleDialog({ number, role, onClose }: { number: number; role: Role; onClose(): void }) {
  const [agent, setAgent] = useState("");
  const [user, setUser] = useState(useMe().user.name);
  const agents = (useDispatchAgents().data ?? []).filter((each) => each.enabled);
  const assign = () => api.giveRole({ number, role, body: agent ? { agent_id: agent } : { user } });
  return (
    <Dialog title={humanize(role)} onClose={onClose}>
      <Form submit="Give the role" action={assign} onDone={onClose} onCancel={onClose}>
        <Select label="To" value={agent} onChange={setAgent}>
          <option value="">A person</option>
          {namedOptions(agents)}
        </Select>
        {!agent && <TextField label="User" required value={user} onChange={setUser} />}
      </Form>
    </Dialog>
  );
}

export function Tasks({ detail: { incident, tasks } }: { detail: Schemas["IncidentDetail"] }) {
  const mayAct = useMe().can("run");
  const [isAdding, setAdding] = useState(false);
  const { number } = incident;
  const add = mayAct && <AddButton label="Add a task" onClick={() => setAdding(true)} />;
  return (
    <Section title="Tasks" about={!tasks.length && "None yet."} action={add}>
      {tasks.length > 0 && (
        <ul className="list">
          {tasks.map(({ id, goal, kind, agent_name, assignee_role, status, result }) => (
            <Item
              key={id}
              title={goal}
              about={
                <>
                  {joined(humanize(kind), agent_name ?? `for the ${assignee_role}`)}
                  {Object.keys(result).length > 0 && <Arguments values={result} />}
                </>
              }
            >
              <StatusBadge of={status} />
              {mayAct && ["pending", "assigned", "in_progress"].includes(status) && (
                <IconButton
                  icon={X}
                  label="Cancel the task"
                  onClick={() => api.cancelIncidentTask({ number, task_id: id })}
                />
              )}
            </Item>
          ))}
        </ul>
      )}
      {isAdding && <TaskDialog number={number} onClose={() => setAdding(false)} />}
    </Section>
  );
}

function TaskDialog({ number, onClose }: { number: number; onClose(): void }) {
  const initial = { goal: "", kind: "investigate", assignee_role: "responder" };
  const { values, field, close, notice } = useDraft(`task of incident ${number}`, initial, onClose);
  const body = values as Schemas["NewIncidentTask"];
  return (
    <Dialog title="Add a task" onClose={close}>
      <Form submit="Add" action={() => api.createIncidentTask({ number, body })} onDone={close} onCancel={close}>
        {notice}
        <TextArea label="Goal" required {...field("goal")} />
        <div className="columns pair">
          <Select label="Kind" {...field("kind")}>
            {humanizedOptions(["investigate", "mitigate", "verify", "communicate"])}
          </Select>
          <Select label="For the" {...field("assignee_role")}>
            {humanizedOptions(["responder", "communicator", "commander"])}
          </Select>
        </div>
      </Form>
    </Dialog>
  );
}
