import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { Pencil, Trash2 } from "lucide-react";
import { useId, useState } from "react";
import { api } from "../api/client";
import { refresh, useModels, useServer } from "../api/queries";
import { AddButton, Button, IconButton } from "../components/buttons";
import { ConfirmDeletion } from "../components/ConfirmDeletion";
import { Dialog } from "../components/Dialog";
import { type Controlled, Form, LinesField, options, TextField } from "../components/forms";
import { Item, Section } from "../components/Page";
import { Badge, Empty, Loaded, Notice } from "../components/status";
import { showToast } from "../components/toasts";
import { useUnsaved } from "../components/useDraft";
import { useEdit } from "../components/useEdit";
import { withoutConfigKeys } from "../lib/config-keys";
import { LocalModels } from "./LocalModels";
import { Prices } from "./Prices";
import { ProviderForm, providerDraft } from "./ProviderForm";

type Saved = Record<string, Schemas["ProviderSpec"]>;
const changed = () => refresh("settings", "server", "models", "prices");

/** The admins' tab for model providers, the local model and the defaults. */
export function Providers() {
  const settings = useQuery({ queryKey: ["settings"], queryFn: () => api.readSettings() });
  return (
    <Loaded query={settings}>
      {(saved) => (
        <>
          <ProviderList settings={saved} />
          <Prices />
          <Section title="A local model" about="It runs on the server's machine, and becomes the default.">
            <LocalModels onReady={changed} />
          </Section>
          <Defaults settings={saved} />
        </>
      )}
    </Loaded>
  );
}

function ProviderList({ settings }: { settings: Schemas["SavedSettings"] }) {
  const names = useServer().data?.providers ?? [];
  const errors = useModels().data?.errors ?? {};
  const [edited, setEdited] = useState<string>();
  const [toDelete, setToDelete] = useState<string>();
  const saved = settings.providers as Saved;
  const provider = edited ? saved[edited] : undefined;
  const [, setDraft] = useUnsaved(providerDraft(edited));
  function close() {
    setDraft(undefined);
    setEdited(undefined);
  }
  async function remove() {
    const { providers } = await api.readSettings();
    const others = Object.entries(providers as Saved).filter(([name]) => name !== toDelete);
    await api.changeSettings({
      body: {
        providers: Object.fromEntries(others),
        expected: { providers },
        ...(toDelete === "demo" ? { demo: false } : {}),
      },
    });
    await changed();
  }
  function about(name: string): string {
    if (name === "demo") return "Scripted replies, not a real model.";
    return (
      saved[name]?.api_base ??
      (name === "local" && settings.local_model ? "See below." : "From the operator's config or environment.")
    );
  }
  return (
    <Section
      title="Providers"
      about="Where models come from, for everyone."
      action={<AddButton label="Add provider" onClick={() => setEdited("")} />}
    >
      {names.length ? (
        <ul className="list">
          {[...new Set([...names, ...Object.keys(errors)])].map((name) => (
            <Item key={name} title={name} about={withoutConfigKeys(errors[name] ?? "") || about(name)}>
              {errors[name] && <Badge tone="bad">Failed</Badge>}
              {saved[name] && <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => setEdited(name)} />}
              {(saved[name] || (name === "demo" && settings.demo)) && (
                <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setToDelete(name)} />
              )}
            </Item>
          ))}
        </ul>
      ) : (
        <Empty title="No providers yet">Add one, or download a local model below.</Empty>
      )}
      {edited !== undefined && (
        <Dialog title={edited ? `Edit ${edited}` : "Add provider"} onClose={close}>
          <ProviderForm
            saved={provider && { name: edited, provider }}
            onDone={() => changed().then(close)}
            onCancel={close}
          />
        </Dialog>
      )}
      {toDelete && (
        <ConfirmDeletion
          dependents={() => api.listProviderDependents({ name: toDelete })}
          title={`Remove ${toDelete}?`}
          verb="Remove"
          action={remove}
          onClose={() => setToDelete(undefined)}
        >
          Chats that use its models fail until they are given another.
        </ConfirmDeletion>
      )}
    </Section>
  );
}

function Defaults({ settings }: { settings: Schemas["SavedSettings"] }) {
  const server = useServer().data;
  const [draft, setDraft] = useUnsaved<{ opened: typeof settings; typed: Partial<typeof settings> }>("defaults");
  const opened = draft?.opened ?? settings;
  const { default_model, allowed_urls } = { ...opened, ...draft?.typed };
  const change = (more: Partial<typeof settings>) => setDraft({ opened, typed: { ...draft?.typed, ...more } });
  const edit = useEdit();
  function discard() {
    setDraft(undefined);
    edit.reset();
  }
  async function save() {
    await edit.save({
      opened,
      edited: { default_model, allowed_urls },
      send: (changes, expected) => api.changeSettings({ body: { ...changes, expected } }),
      readLatest: () => api.readSettings(),
    });
    await changed();
    setDraft(undefined);
    showToast("Saved.");
  }
  return (
    <Section title="Default model and addresses">
      <Form
        className="card"
        submit="Save"
        action={save}
        beside={draft && <Button onClick={discard}>Discard changes</Button>}
      >
        {server?.is_model_fixed ? (
          <p className="hint">The operator's config sets the default model: {server.default_model}.</p>
        ) : (
          <DefaultModel
            saved={settings.default_model}
            value={default_model}
            onChange={(model) => change({ default_model: model })}
          />
        )}
        <LinesField
          label="Private addresses that toolkits may use"
          hint="One on each line, such as https://jira.internal. Other private addresses are refused."
          value={allowed_urls}
          onChange={(urls) => change({ allowed_urls: urls })}
        />
        {edit.notice}
      </Form>
    </Section>
  );
}

function DefaultModel({ saved, value, onChange }: Controlled<string | null> & { saved: string | null }) {
  const list = useId();
  const models = useModels().data?.items ?? [];
  const providers = useServer().data?.providers;
  const provider = saved?.includes("/") && saved.split("/")[0];
  const isUnlisted = models.some((model) => model.startsWith(`${provider}/`)) && !models.includes(saved ?? "");
  return (
    <>
      {provider && providers && !providers.includes(provider) && (
        <Notice tone="warning">
          The provider of {saved} is gone. Chats and agents that name no model fail until you choose another.
        </Notice>
      )}
      <TextField
        label="Default model"
        hint={`For chats and agents that name none.${isUnlisted ? ` ${provider} doesn't list ${saved}: it is an alias, or gone.` : ""}`}
        placeholder={providers?.length ? `The first provider's own (${providers[0]})` : ""}
        list={list}
        value={value ?? ""}
        onChange={(model) => onChange(model.trim() || null)}
      />
      <datalist id={list}>{options(models)}</datalist>
    </>
  );
}
