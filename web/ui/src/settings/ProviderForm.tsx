import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";
import { api } from "../api/client";
import { useServer } from "../api/queries";
import { Checkbox, Form, namedOptions, options, Select, TextField } from "../components/forms";
import { Loaded, Notice } from "../components/status";
import { useDraft } from "../components/useDraft";
import { useEdit } from "../components/useEdit";
import { withoutConfigKeys } from "../lib/config-keys";

type Provider = Schemas["ProviderSpec"];
type Preset = Schemas["ProviderPreset"];

const OTHER: Preset = {
  name: "custom",
  title: "Another endpoint",
  type: "openai",
  api_base: "",
  model: null,
  needs_key: false,
};

interface Props {
  /** The provider to edit. Without it, the form adds one. */
  saved?: { name: string; provider: Provider } | undefined;
  onDone(): Promise<void>;
  onCancel(): void;
}

/** The name under which the form keeps its unsaved edits. */
export const providerDraft = (name = "") => `provider ${name}`;

/** The form that adds or edits a model provider. */
export function ProviderForm(props: Props) {
  const presets = useQuery({ queryKey: ["presets"], queryFn: () => api.listProviderPresets() });
  return <Loaded query={presets}>{({ items }) => <Fields presets={[...items, OTHER]} {...props} />}</Loaded>;
}

/** The form's two steps: list the provider's models, then test the chosen one. It is saved only if it answers. */
function Fields({ presets, saved, onDone, onCancel }: Props & { presets: Preset[] }) {
  const server = useServer().data;
  const list = useId();
  const first = (saved ? presets.find((each) => each.name === saved.name) : presets[0]) ?? OTHER;
  const draft = useDraft(
    providerDraft(saved?.name),
    {
      opened: saved,
      preset: first,
      name: saved?.name ?? first.name,
      provider: saved?.provider ?? ({ type: first.type, api_base: first.api_base } as Provider),
    },
    onCancel,
  );
  const { opened, preset, name, provider } = draft.values;
  const [found, setFound] = useState<Schemas["ProviderTrial"]>();
  const [model, setModel] = useState("");
  const edit = useEdit();
  const [isDefault, setDefault] = useState(!server?.is_model_fixed && (!server?.providers.length || server.is_demo));

  function change(changes: Partial<Provider>) {
    draft.change({ provider: { ...provider, ...changes } });
    setFound(undefined);
  }
  function choose(chosen: string) {
    const next = presets.find((each) => each.name === chosen) ?? OTHER;
    draft.change({ preset: next, name: next.name });
    change({ type: next.type, api: undefined, api_base: next.api_base, api_key: undefined }); // a key is for one address
  }
  async function connect() {
    if (!saved && server?.providers.includes(name))
      throw new Error(`There already is a provider called ${name}. Choose another name.`);
    const trial = await api.checkProvider({ body: { name, provider } });
    if (trial.error && preset !== OTHER) throw new Error(trial.error);
    if (!trial.models.length && preset.name === "ollama")
      throw new Error("Ollama has no models yet. Get one with: ollama pull NAME");
    setModel(preset.model && trial.models.includes(preset.model) ? preset.model : (trial.suggested ?? ""));
    setFound(trial);
  }
  async function save() {
    const { error, models } = await api.checkProvider({ body: { name, provider, model } });
    if (error) throw new Error(error);
    const entry = models.length ? provider : { ...provider, model_ids: [model] };
    const readProviders = async () => (await api.readSettings()).providers as Record<string, Provider>;
    await edit.save({
      opened: { [name]: opened?.name === name ? opened.provider : undefined },
      edited: { [name]: entry },
      async send(changes, expected) {
        const latest = await readProviders();
        const choices = { demo: false, ...(isDefault ? { default_model: `${name}/${model}` } : {}) };
        const providers = { ...latest, ...changes } as typeof latest;
        const seen = { ...latest, ...expected };
        for (const key of Object.keys(seen)) if (seen[key] === null) delete seen[key];
        await api.changeSettings({ body: { providers, ...choices, expected: { providers: seen } } });
      },
      readLatest: readProviders,
    });
    draft.discard();
    await onDone();
  }
  return (
    <Form submit={found ? "Test and save" : "Connect"} action={found ? save : connect} onCancel={draft.close}>
      {draft.notice}
      {!saved && (
        <div className="columns">
          <Select label="Provider" value={preset.name} onChange={choose}>
            {namedOptions(presets.map((each) => ({ id: each.name, name: each.title })))}
          </Select>
          <TextField
            label="Name"
            required
            pattern="[A-Za-z0-9_\-]{1,64}"
            readOnly={Boolean(found)}
            {...draft.field("name")}
          />
        </div>
      )}
      <TextField
        label="Address"
        type="url"
        required
        hint={!preset.needs_key && "As the server's machine reaches it."}
        placeholder="https://example.com/v1"
        value={provider.api_base}
        onChange={(api_base) => change({ api_base })}
      />
      {(preset === OTHER || saved) && (
        <Select
          label="Protocol"
          value={provider.api === "responses" ? "responses" : (provider.type ?? "openai")}
          onChange={(kind) =>
            change({
              type: kind === "anthropic" ? kind : "openai",
              api: kind === "responses" ? kind : undefined,
            })
          }
        >
          <option value="openai">OpenAI's</option>
          <option value="responses">OpenAI's Responses API</option>
          <option value="anthropic">Anthropic's</option>
        </Select>
      )}
      <TextField
        label="API key"
        type="password"
        required={preset.needs_key}
        hint={`${preset.needs_key ? "" : "Only if it wants one. "}It is stored encrypted, and sent only to this address.`}
        value={provider.api_key ?? ""}
        onChange={(key) => change({ api_key: key.replace(/^[\s"']+|[\s"']+$/g, "") || undefined })}
      />
      {found && (
        <>
          {found.error && (
            <Notice tone="warning">
              {withoutConfigKeys(found.error)} If it only lacks a list of models, name one below.
            </Notice>
          )}
          <TextField
            label="Model"
            required
            autoFocus
            hint={`It lists ${found.models.length}. One short message is sent to test this one.`}
            list={list}
            value={model}
            onChange={setModel}
          />
          <datalist id={list}>{options(found.models)}</datalist>
          {!server?.is_model_fixed && (
            <Checkbox label="Make it the default model" value={isDefault} onChange={setDefault} />
          )}
        </>
      )}
      {edit.notice}
    </Form>
  );
}
