import { all, type Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { KeyRound, Link2, Pencil } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import { AddButton, Button, IconButton } from "../components/buttons";
import { Confirm, Dialog } from "../components/Dialog";
import { Checkbox, Form, LinesField, NumberField, Select, TextField } from "../components/forms";
import { Item, Section } from "../components/Page";
import { Badge, Loaded } from "../components/status";
import { CopyField } from "../components/text";
import { useDraft } from "../components/useDraft";
import { useEdit } from "../components/useEdit";
import { dollars, humanize, joined } from "../lib/format";
import { GrantPicker } from "./GrantPicker";

type Fields = Omit<Schemas["User"], "created_at" | "has_password">;
const BY_GROUPS = "groups";
const NEW: Fields = {
  name: "",
  role: "member",
  tools: [],
  monthly_cap: null,
  disabled: false,
  is_service: false,
  groups: [],
  group_tools: [],
  company: null,
};

/** The admins' tab that adds and edits users, and makes sign-in links. */
export function Users() {
  const users = useQuery({ queryKey: ["users"], queryFn: () => all((cursor) => api.listUsers({ cursor })) });
  const [edited, setEdited] = useState<Fields>();
  const [link, setLink] = useState<{ name: string; url: string }>();
  const makeLink = async (name: string) => setLink({ name, ...(await api.createLink({ name })) });
  return (
    <Section
      title="Users"
      about="Roles, tools, groups and monthly caps."
      action={<AddButton label="Add user" onClick={() => setEdited(NEW)} />}
    >
      <Loaded query={users}>
        {(items) => (
          <ul className="list wraps">
            {items.map((user) => (
              <Item
                key={user.name}
                title={user.name}
                about={joined(
                  user.is_service && "Service account",
                  user.company && "Company account",
                  humanize(user.role),
                  user.monthly_cap !== null && `${dollars(user.monthly_cap)} a month`,
                  [...new Set([...user.tools, ...user.group_tools])].join(", "),
                  user.groups.length && `Groups: ${user.groups.join(", ")}`,
                  user.company?.lockout,
                )}
              >
                {user.disabled ? (
                  <Badge tone="bad">{user.company?.lockout ? "Locked out" : "Disabled"}</Badge>
                ) : user.is_service ? (
                  <Link
                    href={`/settings/tokens?${new URLSearchParams({ user: user.name })}`}
                    className="icon"
                    aria-label={`Tokens of ${user.name}`}
                    title={`Tokens of ${user.name}`}
                  >
                    <KeyRound />
                  </Link>
                ) : (
                  !user.company && (
                    <IconButton
                      icon={Link2}
                      label={`Sign-in link for ${user.name}`}
                      onClick={() => makeLink(user.name)}
                    />
                  )
                )}
                <IconButton icon={Pencil} label={`Edit ${user.name}`} onClick={() => setEdited(user)} />
              </Item>
            ))}
          </ul>
        )}
      </Loaded>
      {edited && <UserDialog saved={edited} onAdded={makeLink} onClose={() => setEdited(undefined)} />}
      {link && (
        <Dialog title={`Sign-in link for ${link.name}`} onClose={() => setLink(undefined)}>
          <p>
            It works once, within a day. Whoever opens it is signed in as {link.name}, and can replace a forgotten
            password.
          </p>
          <CopyField label="Link" value={link.url} />
        </Dialog>
      )}
    </Section>
  );
}

function UserDialog(props: { saved: Fields; onAdded(name: string): Promise<void>; onClose(): void }) {
  const { saved, onAdded } = props;
  const { company, group_tools } = saved;
  const current = { ...saved, disabled: saved.disabled && !company?.lockout };
  // The draft keeps the user as first opened, so a restored form undoes nothing that was saved meanwhile.
  const initial = { ...current, opened: current, followsGroups: company?.follows_groups ?? false };
  const { values, change, close, notice } = useDraft(`user ${saved.name}`, initial, props.onClose);
  const { name, role, tools, monthly_cap, disabled, is_service, groups, opened, followsGroups } = values;
  const [isDisconnecting, setDisconnecting] = useState(false);
  const isNew = saved === NEW;
  const edit = useEdit();
  async function save() {
    const body = { role, tools, monthly_cap, disabled, groups };
    const source =
      opened.company && opened.company.follows_groups !== followsGroups ? { follows_groups: followsGroups } : {};
    const added = isNew && (await api.createUser({ body: { name, is_service, ...body } }));
    if (!added) {
      await edit.save({
        opened,
        edited: body,
        send: (changes, expected) => api.changeUser({ name, body: { ...changes, ...source, expected } }),
        readLatest: () => api.readUser({ name }),
      });
    }
    await refresh("users", "me", "people");
    if (added && !is_service) await onAdded(added.name);
  }
  function chooseRole(chosen: string) {
    const follows = chosen === BY_GROUPS;
    change({ followsGroups: follows, role: follows ? opened.role : (chosen as Fields["role"]) });
  }
  async function disconnect() {
    await api.changeUser({ name, body: { company: null } });
    await refresh("users", "me");
    close();
  }
  if (isDisconnecting) {
    return (
      <Confirm
        title={`Disconnect ${name}?`}
        verb="Disconnect"
        action={disconnect}
        onClose={() => setDisconnecting(false)}
      >
        Their user stays, and needs a sign-in link or a password. The provider no longer decides their access.
      </Confirm>
    );
  }
  return (
    <Dialog title={isNew ? "Add user" : `Edit ${name}`} onClose={close}>
      <Form submit={isNew ? "Add" : "Save"} action={save} onDone={close} onCancel={close}>
        {notice}
        {isNew && <TextField label="Name" required value={name} onChange={(typed) => change({ name: typed })} />}
        {isNew && (
          <Checkbox
            label="Service account"
            hint="For triggers and programs to run as. Nobody can sign in as it."
            value={is_service}
            onChange={(isOn) => change({ is_service: isOn })}
          />
        )}
        <Select label="Role" value={followsGroups ? BY_GROUPS : role} onChange={chooseRole}>
          {company && <option value={BY_GROUPS}>As their groups say</option>}
          <option value="member">Member: chats, and makes agents</option>
          <option value="viewer">Viewer: reads what is shared</option>
          <option value="admin">Admin: everything</option>
        </Select>
        {role === "member" && (
          <>
            <GrantPicker value={tools} onChange={(chosen) => change({ tools: chosen })} />
            <p className="hint">
              The agents that they make can have these tools.
              {group_tools.length > 0 && ` Their groups also grant ${group_tools.join(", ")}.`}
            </p>
          </>
        )}
        {!company && (
          <LinesField
            label="Groups"
            hint="One on each line. Agents can be shared with a group."
            value={groups}
            onChange={(lines) => change({ groups: lines })}
          />
        )}
        <NumberField
          label="Monthly cap in US dollars"
          placeholder="None"
          min={0}
          value={monthly_cap ?? undefined}
          onChange={(cap) => change({ monthly_cap: cap ?? null })}
        />
        {!isNew && (
          <Checkbox
            label="Disabled"
            hint="They are locked out, and their tasks are stopped."
            value={disabled}
            onChange={(isOn) => change({ disabled: isOn })}
          />
        )}
        {company && (
          <div className="row">
            <p className="hint grow">Signs in through {company.issuer === "proxy" ? "the proxy" : company.issuer}.</p>
            <Button onClick={() => setDisconnecting(true)}>Disconnect</Button>
          </div>
        )}
        {edit.notice}
      </Form>
    </Dialog>
  );
}
