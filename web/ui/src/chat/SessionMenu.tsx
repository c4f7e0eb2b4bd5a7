import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { FileJson, FileText, Pencil, Share2, ShieldCheck, Trash2 } from "lucide-react";
import { use, useState } from "react";
import { useLocation } from "wouter";
import { api, client } from "../api/client";
import { refresh } from "../api/queries";
import { GrantsDialog } from "../approvals/GrantsDialog";
import { Confirm, Dialog } from "../components/Dialog";
import { Checkbox, Form, TextField } from "../components/forms";
import { Menu } from "../components/Menu";
import { Loaded } from "../components/status";
import { CopyField } from "../components/text";
import { useCloseDraft, useDraft } from "../components/useDraft";
import { baseUrl } from "../lib/base-url";
import { download } from "../lib/download";
import { json } from "../lib/format";
import { ChatContext } from "./transcript/conversation";
import { exportMarkdown } from "./transcript/export-markdown";

/** The menu that renames, shares, exports or deletes a chat. */
export function SessionMenu({ session }: { session: Schemas["SessionInfo"] }) {
  const { isOwn } = use(ChatContext);
  const [open, setOpen] = useState<"rename" | "share" | "grants" | "delete">();
  const [, navigate] = useLocation();
  const path = { session_id: session.id };
  const close = () => setOpen(undefined);
  const file =
    session.title
      .replace(/[^\p{L}\p{N}]+/gu, "-")
      .replace(/^-|-$/g, "")
      .slice(0, 60) || "chat";

  async function remove() {
    await api.deleteSession(path);
    navigate("/");
    await refresh("sessions", "approvals");
  }
  return (
    <>
      <Menu
        label="Chat actions"
        choices={[
          isOwn && { label: "Rename", icon: Pencil, action: () => setOpen("rename") },
          isOwn && { label: "Share", icon: Share2, action: () => setOpen("share") },
          isOwn && { label: "Allowed tools", icon: ShieldCheck, action: () => setOpen("grants") },
          {
            label: "Export as Markdown",
            icon: FileText,
            action: async () =>
              download(`${file}.md`, exportMarkdown(session.title, await client.view(session.id).history())),
          },
          {
            label: "Export as JSON",
            icon: FileJson,
            action: async () => download(`${file}.json`, json(await api.exportSession(path))),
          },
          isOwn && { label: "Delete", icon: Trash2, isDangerous: true, action: () => setOpen("delete") },
        ]}
      />
      {open === "rename" && <RenameDialog session={session} onClose={close} />}
      {open === "share" && <ShareDialog id={session.id} onClose={close} />}
      {open === "grants" && <GrantsDialog sessionId={session.id} onClose={close} />}
      {open === "delete" && (
        <Confirm title="Delete this chat?" verb="Delete" action={remove} onClose={close}>
          Its tasks are stopped, and its messages and files are erased for good.
        </Confirm>
      )}
    </>
  );
}

function RenameDialog({ session, onClose }: { session: Schemas["SessionInfo"]; onClose(): void }) {
  const { values, field, close, notice } = useDraft(`title of ${session.id}`, { title: session.title }, onClose);
  async function rename() {
    await api.changeSession({ session_id: session.id, body: values });
    await refresh("session", "sessions");
  }
  return (
    <Dialog title="Rename chat" onClose={close}>
      <Form submit="Rename" action={rename} onDone={close} onCancel={close}>
        {notice}
        <TextField label="Title" required {...field("title")} />
      </Form>
    </Dialog>
  );
}

const sharesDraft = (id: string) => `shares of ${id}`;

function ShareDialog({ id, onClose }: { id: string; onClose(): void }) {
  const shares = useQuery({ queryKey: ["shares", id], queryFn: () => api.readShares({ session_id: id }), gcTime: 0 });
  const close = useCloseDraft(sharesDraft(id), onClose);
  return (
    <Dialog title="Share chat" onClose={close}>
      <Loaded query={shares}>{({ users }) => <ShareForm id={id} users={users} onClose={close} />}</Loaded>
    </Dialog>
  );
}

function ShareForm({ id, users, onClose }: { id: string; users: string[]; onClose(): void }) {
  const { values, field, notice } = useDraft(sharesDraft(id), {
    opened: users,
    names: users.filter((name) => name !== "*").join(", "),
    isOpenToAll: users.includes("*"),
  });
  const { opened, names, isOpenToAll } = values;

  /** Saves only the additions and removals made here, so that a removal in another tab isn't undone. */
  async function save() {
    const chosen = [...names.split(/[\s,]+/).filter(Boolean), ...(isOpenToAll ? ["*"] : [])];
    const latest = (await api.readShares({ session_id: id })).users;
    const kept = latest.filter((name) => chosen.includes(name) || !opened.includes(name));
    const added = chosen.filter((name) => !opened.includes(name));
    await api.shareSession({ session_id: id, body: { users: [...kept, ...added] } });
  }
  return (
    <Form submit="Save" action={save} onDone={onClose} onCancel={onClose}>
      {notice}
      <TextField
        label="People"
        hint="Names, with commas between. They can read it and branch from it."
        {...field("names")}
      />
      <Checkbox label="Everyone who can sign in" {...field("isOpenToAll")} />
      <CopyField label="Link" value={new URL(`chat/${id}`, baseUrl).href} />
    </Form>
  );
}
