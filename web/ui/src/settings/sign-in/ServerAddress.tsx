import { useQuery } from "@tanstack/react-query";
import { api } from "../../api/client";
import { refresh } from "../../api/queries";
import { Form, TextField } from "../../components/forms";
import { Section } from "../../components/Page";
import { Loaded, Notice } from "../../components/status";
import { showToast } from "../../components/toasts";
import { useUnsaved } from "../../components/useDraft";
import { useEdit } from "../../components/useEdit";

/** The form for the address at which people reach the server. */
export function ServerAddress() {
  const settings = useQuery({ queryKey: ["settings"], queryFn: () => api.readSettings() });
  return (
    <Section title="Server address" about="The server answers to this name, and every link starts with it.">
      <Loaded query={settings}>{({ public_url }) => <AddressForm saved={public_url ?? null} />}</Loaded>
    </Section>
  );
}

function AddressForm({ saved }: { saved: string | null }) {
  const [draft, setDraft] = useUnsaved<{ opened: string | null; typed: string }>("server address");
  const { opened, typed } = draft ?? { opened: saved, typed: saved ?? "" };
  const edit = useEdit();
  const isLeaving = saved && `${location.href}/`.startsWith(`${saved}/`) && !typed.startsWith(location.origin);
  async function save() {
    await edit.save({
      opened: { public_url: opened },
      edited: { public_url: typed.trim() || null },
      send: (changes, expected) => api.changeSettings({ body: { ...changes, expected } }),
      readLatest: () => api.readSettings(),
    });
    await refresh("settings", "sign-in settings");
    setDraft(undefined);
    showToast("Saved.");
  }
  return (
    <Form className="card" submit="Save the address" action={save}>
      <TextField
        label="Address that people use"
        type="url"
        pattern="[Hh][Tt][Tt][Pp][Ss]?://[^?#@]+"
        placeholder="https://agents.example.com"
        value={typed}
        onChange={(text) => setDraft({ opened, typed: text })}
      />
      {isLeaving && <Notice tone="warning">After you save, the server no longer answers at {saved}.</Notice>}
      {edit.notice}
    </Form>
  );
}
