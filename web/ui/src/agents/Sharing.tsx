import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "../api/client";
import { queryClient, refresh, useMe } from "../api/queries";
import { Button } from "../components/buttons";
import { Dialog } from "../components/Dialog";
import { Checkbox, Form, Radios, toggled } from "../components/forms";
import { SearchBox } from "../components/SearchBox";
import { Badge, Loaded, Notice } from "../components/status";
import { useDraft } from "../components/useDraft";
import { useEdit } from "../components/useEdit";

type Sharing = Schemas["AgentSharing"];
const EVERYONE = "*";
const GROUP = "group:";
const list = new Intl.ListFormat("en");
const nameOf = (entry: string) => (entry.startsWith(GROUP) ? `the group ${entry.slice(GROUP.length)}` : entry);
const keyOf = (name: string) => ["agents", "sharing", name];

/** Marks an agent in a list by who may use it. */
export function SharingBadge({ sharedWith }: { sharedWith: string[] }) {
  if (!sharedWith.includes(EVERYONE)) return <Badge>{sharedWith.length ? "Shared" : "Private"}</Badge>;
  return (
    <span className="wide-only">
      <Badge>Everyone</Badge>
    </span>
  );
}

/** Says who may use an agent, with a button to change that for those who may. */
export function AgentSharing({ agent }: { agent: Schemas["AgentInfo"] }) {
  const { name } = agent;
  const { can, canChange } = useMe();
  const { data } = useQuery({ queryKey: keyOf(name), queryFn: () => api.readAgentSharing({ name }) });
  const [isOpen, setOpen] = useState(false);
  if (!data) return null;
  const mayShare = data.source !== "config" && (agent.read_only ? can("admin") : canChange(agent));
  const { shared_with, owner, source, powers, less_shared_agents: narrower } = data;
  const who = list.format(new Set([...(owner ? [owner] : []), ...shared_with.map(nameOf), "the admins"]));
  return (
    <>
      <Notice
        tone={narrower.length ? "warning" : "info"}
        action={mayShare && <Button onClick={() => setOpen(true)}>Share</Button>}
      >
        {shared_with.includes(EVERYONE) ? "Everyone can use it." : `Only ${who} can use it.`}
        {source === "default" &&
          powers.length > 0 &&
          ` It is private until it is shared, since ${list.format(powers)} may write or hold credentials.`}
        {source === "config" && " The operator's config says so."}
        {narrower.length > 0 && ` It needs ${list.format(narrower)}, which some of them can't use. Share that too.`}
      </Notice>
      {isOpen && <SharingDialog name={name} sharing={data} onClose={() => setOpen(false)} />}
    </>
  );
}

/** Warns that an agent which everyone can use by default is about to get a tool that makes it private. */
export function BecomesPrivate({ agent: name }: { agent: string }) {
  const { data } = useQuery({ queryKey: keyOf(name), queryFn: () => api.readAgentSharing({ name }) });
  if (data?.source !== "default" || !data.shared_with.includes(EVERYONE)) return null;
  return (
    <Notice tone="warning">
      Everyone can use {name} now. With this it becomes private, until you share it on its page.
    </Notice>
  );
}

function SharingDialog({ name, sharing, onClose }: { name: string; sharing: Sharing; onClose(): void }) {
  const listed = sharing.shared_with.filter((entry) => entry !== EVERYONE);
  const initial = {
    opened: sharing,
    chosen: listed,
    reach: sharing.shared_with.includes(EVERYONE) ? "all" : listed.length ? "some" : "none",
  };
  const { values, field, close, notice } = useDraft(`sharing of ${name}`, initial, onClose);
  const { opened, chosen, reach } = values;
  const edit = useEdit();
  async function save() {
    const shared_with = reach === "all" ? [EVERYONE] : reach === "some" ? chosen.toSorted() : [];
    await edit.save({
      opened,
      edited: { shared_with },
      async send(changes, expected) {
        if (!changes.shared_with && opened.source === "chosen") return;
        queryClient.setQueryData(keyOf(name), await api.shareAgent({ name, body: { shared_with, expected } }));
      },
      readLatest: () => api.readAgentSharing({ name }),
    });
    await refresh("agents");
  }
  const { powers } = opened;
  return (
    <Dialog title={`Share ${name}`} onClose={close}>
      <Form submit="Save" action={save} onDone={close} onCancel={close}>
        {notice}
        <Radios
          label="Who can use it"
          hint="They can also read its prompt. Whoever loses it has their tasks with it stopped."
          {...field("reach")}
          choices={[
            { value: "none", label: opened.owner ? `Only ${opened.owner} and the admins` : "Only the admins" },
            { value: "some", label: "Chosen people and groups" },
            { value: "all", label: "Everyone who can sign in" },
          ]}
        />
        {reach === "some" && <PeoplePicker owner={opened.owner} {...field("chosen")} />}
        {reach !== "none" && powers.length > 0 && (
          <Notice tone="warning">
            They can use {list.format(powers)} through it, with any stored credentials. Unless the agent names
            approvers, they approve their own calls.
          </Notice>
        )}
        {edit.notice}
      </Form>
    </Dialog>
  );
}

function PeoplePicker(props: { owner: string | null | undefined; value: string[]; onChange(value: string[]): void }) {
  const { owner, value, onChange } = props;
  const people = useQuery({ queryKey: ["people"], queryFn: () => api.listPeople() });
  const [search, setSearch] = useState("");
  const [atFirst] = useState(value);
  return (
    <Loaded query={people}>
      {({ users, groups }) => {
        const all = new Set([...atFirst, ...groups.map((group) => GROUP + group), ...users]);
        const wanted = search.trim().toLowerCase();
        const shown = [...all].filter((entry) => entry !== owner && entry.toLowerCase().includes(wanted));
        return (
          <>
            <div className="row">
              <SearchBox label="Find a person or a group" value={search} onChange={setSearch} />
            </div>
            <div className="choices people">
              {shown.map((entry) => (
                <div key={entry} className="row top">
                  <Checkbox
                    label={entry.replace(GROUP, "")}
                    value={value.includes(entry)}
                    onChange={(isIn) => onChange(toggled(value, entry, isIn))}
                  />
                  {entry.startsWith(GROUP) && <Badge>Group</Badge>}
                </div>
              ))}
              {!shown.length && <p className="hint">Nobody is found. People are listed once they have a user.</p>}
            </div>
          </>
        );
      }}
    </Loaded>
  );
}
