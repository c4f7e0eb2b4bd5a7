import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { KeyRound, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { client } from "../api/client";
import { refresh, useToolsets } from "../api/queries";
import { AddButton, IconButton } from "../components/buttons";
import { Confirm, Dialog } from "../components/Dialog";
import { Form, options, Select } from "../components/forms";
import { Item, Section } from "../components/Page";
import { Badge, Empty, Loaded } from "../components/status";
import { useCloseDraft, useDraft } from "../components/useDraft";
import { joined } from "../lib/format";
import type { Values } from "../lib/json-schema";
import { SignInFields } from "../toolkits/SignInFields";

type Stored = Schemas["CredentialInfo"];
type Target = Schemas["CredentialTarget"];

const KINDS = { provider: "Provider", tool: "Toolkit", connector: "Connector" };
const labelOf = ({ kind, name }: Stored | Target) => `${KINDS[kind]}: ${name}`;
const draftOf = (label = "") => `credentials ${label}`;
const changed = () => refresh("credentials", "toolsets", "models", "connectors");

/** The tab for the user's own keys to providers, toolkits and connectors. */
export function Credentials() {
  const stored = useQuery({ queryKey: ["credentials", "stored"], queryFn: () => client.credentials.all() });
  const targets = useQuery({ queryKey: ["credentials", "targets"], queryFn: () => client.credentials.targets() });
  const toolsets = useToolsets().data ?? [];
  const [toStore, setToStore] = useState<string>();
  const close = useCloseDraft(draftOf(toStore), () => setToStore(undefined));
  const [toDelete, setToDelete] = useState<Stored>();
  const targetOf = (each: Stored) => targets.data?.find((target) => labelOf(target) === labelOf(each));
  const dependents = (toDelete && targetOf(toDelete)?.agents) ?? [];

  function row(each: Stored) {
    const target = targetOf(each);
    const tested = toolsets.find((set) => each.kind === "tool" && set.name === each.name && set.has_own_credentials);
    const stale = target
      ? `Its address has changed${target.host ? ` to ${target.host}` : ""}, so they are not sent. Store them again.`
      : "It is gone, so they are not used.";
    const state = each.is_usable ? (tested?.error ?? tested?.detail ?? target?.host) : targets.data && stale;
    return (
      <Item key={labelOf(each)} title={each.name} about={joined(KINDS[each.kind], state)}>
        {!each.is_usable && <Badge tone="warning">Out of date</Badge>}
        {each.is_usable && tested?.status === "failed" && <Badge tone="bad">Failed</Badge>}
        {target && (
          <IconButton icon={Pencil} label={`Replace ${each.name}`} onClick={() => setToStore(labelOf(each))} />
        )}
        <IconButton icon={Trash2} label={`Delete ${each.name}`} onClick={() => setToDelete(each)} />
      </Item>
    );
  }
  return (
    <Section
      title="Your credentials"
      about="Your tasks use these in place of the shared ones, so they act under your name."
      action={<AddButton label="Add" onClick={() => setToStore("")} />}
    >
      <Loaded query={stored}>
        {(items) =>
          items.length ? (
            <ul className="list">{items.map(row)}</ul>
          ) : (
            <Empty icon={KeyRound} title="None stored">
              Your tasks use the shared keys.
            </Empty>
          )
        }
      </Loaded>
      {toStore !== undefined && (
        <Dialog title={toStore ? "Replace credentials" : "Add credentials"} onClose={close}>
          <Loaded query={targets}>{(all) => <StoreForm targets={all} first={toStore} onClose={close} />}</Loaded>
        </Dialog>
      )}
      {toDelete && (
        <Confirm
          title={`Delete your credentials for ${toDelete.name}?`}
          verb="Delete"
          action={() => client.credentials.delete(toDelete.kind, toDelete.name).then(changed)}
          onClose={() => setToDelete(undefined)}
        >
          Your chats, and the triggers that run as you, then use the shared ones again.
          {dependents.length > 0 && ` These agents will no longer act under your name: ${dependents.join(", ")}.`}
        </Confirm>
      )}
    </Section>
  );
}

function StoreForm({ targets, first, onClose }: { targets: Target[]; first: string; onClose(): void }) {
  const draft = useDraft(draftOf(first), { chosen: first, values: {} as Values });
  const { chosen, values } = draft.values;
  const target = targets.find((each) => labelOf(each) === chosen);
  const keys = Object.values(target?.sign_ins ?? {}).flat();
  const properties = Object.fromEntries(
    keys.map((key) => [key, { type: "string", writeOnly: !/^(username|email)$|_id$/.test(key) }]),
  );
  async function store() {
    if (!target) return;
    const typed = Object.entries(values).filter(([, text]) => `${text}`.trim());
    if (!typed.length) throw new Error("Fill in your credentials.");
    await client.credentials.store(target.kind, target.name, Object.fromEntries(typed) as Record<string, string>);
    await changed();
  }
  return (
    <Form submit="Store" action={store} onDone={onClose} onCancel={onClose}>
      {draft.notice}
      <Select
        label="For"
        hint={`They are stored encrypted, never shown again, and sent only to ${target?.host ?? "that service"}.`}
        required
        value={chosen}
        onChange={(next) => draft.change({ chosen: next, values: {} })}
      >
        <option value="">{targets.length ? "Choose one" : "Nothing here takes credentials"}</option>
        {options(targets.map(labelOf))}
      </Select>
      {target && (
        <SignInFields key={chosen} ways={target.sign_ins} schema={{ properties }} {...draft.field("values")} />
      )}
    </Form>
  );
}
