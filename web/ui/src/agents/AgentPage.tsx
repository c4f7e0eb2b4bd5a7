import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { Download, Trash2 } from "lucide-react";
import { useState } from "react";
import { Redirect, useLocation } from "wouter";
import { api } from "../app/client";
import { queries, refresh, useMe } from "../app/queries";
import type { Definition } from "../chat/setup";
import { Button } from "../kit/buttons";
import { Confirm } from "../kit/Dialog";
import { download } from "../kit/download";
import { Menu } from "../kit/Menu";
import { Page, Section, Tabs } from "../kit/Page";
import { Loaded, Notice } from "../kit/states";
import { Arguments, Verbatim } from "../kit/text";
import { tell } from "../kit/toasts";
import { AgentForm, toSave } from "./AgentForm";
import { useUnsaved } from "./unsaved";
import { Versions } from "./Versions";

export function chatWith(agent: string, version?: number | null): string {
  return `/?${new URLSearchParams({ agent, ...(version ? { version: `${version}` } : {}) })}`;
}

/** The history's state may bring a definition to begin with: an imported file's, or one with a toolkit. */
export function NewAgent() {
  const [brought] = useState(history.state as Partial<Schemas["ReadAgentFile"]> | null);
  const [edited, setEdited] = useUnsaved(`new ${brought?.definition?.name ?? ""}`);
  const [discards, setDiscards] = useState(0);
  const [, navigate] = useLocation();
  if (!useMe().can("agents")) return <Redirect to="/agents" replace />;
  function discard() {
    setEdited(undefined);
    setDiscards(discards + 1);
  }
  async function create(body: Definition) {
    const { name } = await api.createAgent({ body });
    setEdited(undefined);
    await refresh("agents");
    navigate(`/agents/${name}`, { replace: true });
    tell("Saved as version 1.");
  }
  return (
    <Page title="New agent" back="/agents">
      {Boolean(brought?.left_out?.length) && (
        <Notice tone="warning">
          Left out, since an agent that is saved here can't have them: {brought?.left_out?.join(", ")}.
        </Notice>
      )}
      <AgentForm
        key={discards}
        value={edited ?? brought?.definition ?? { name: "" }}
        setValue={setEdited}
        isNew
        onSave={create}
        onDiscard={edited && discard}
      />
    </Page>
  );
}

export function AgentPage({ name, tab }: { name: string; tab: string | undefined }) {
  const { can, canChange } = useMe();
  const [isDeleting, setDeleting] = useState(false);
  const [, navigate] = useLocation();
  const queryKey = ["agents", "one", name];
  const agent = useQuery({ queryKey, queryFn: () => api.readAgent({ name }), refetchOnWindowFocus: false, gcTime: 0 });
  const info = agent.data;
  const mayChange = info !== undefined && canChange(info);
  const [edited, setEdited] = useUnsaved(`${name} ${info?.version}`);
  const [discards, setDiscards] = useState(0);
  const here = `/agents/${encodeURIComponent(name)}`;

  async function save(body: Definition) {
    const latest = await api.readAgent({ name });
    if (latest.version !== info?.version) {
      throw new Error(
        `${latest.author} has saved version ${latest.version} meanwhile. Copy what you need, and reload to see it.`,
      );
    }
    const saved = await api.updateAgent({ name, body });
    queries.setQueryData(queryKey, saved);
    setEdited(undefined);
    await refresh("agents");
    tell(saved.version === latest.version ? "Nothing has changed." : `Saved as version ${saved.version}.`);
  }
  function discard() {
    setEdited(undefined);
    setDiscards(discards + 1); // fields that keep what was typed start afresh
  }
  async function tryIt() {
    if (edited && !document.querySelector<HTMLFormElement>("form.long")?.reportValidity()) return;
    if (edited) await save(toSave(edited));
    navigate(chatWith(name));
  }
  async function erase() {
    await api.deleteAgent({ name });
    setEdited(undefined);
    queries.removeQueries({ queryKey: ["agents"] });
    navigate("/agents");
  }
  const actions = info && !info.error && (
    <>
      {can("run") && (
        <Button tone="primary" onClick={tryIt}>
          {edited ? "Save and try" : "Try it"}
        </Button>
      )}
      <Menu
        label="Agent actions"
        choices={[
          {
            label: "Export .agent.md",
            icon: Download,
            action: async () => download(`${name}.agent.md`, await api.exportAgent({ name })),
          },
          mayChange && { label: "Delete", icon: Trash2, isDangerous: true, action: () => setDeleting(true) },
        ]}
      />
    </>
  );
  return (
    <Page title={name} back="/agents" actions={actions}>
      <Loaded query={agent}>
        {({ error, read_only, definition, version, owner }) =>
          error ? (
            <Notice tone="bad">{error}</Notice>
          ) : (
            <>
              {!read_only && <Tabs label="Agent" tabs={{ [here]: "Definition", [`${here}/versions`]: "Versions" }} />}
              {tab === "versions" && <Versions name={name} onRestore={mayChange ? save : undefined} />}
              <div className="stack wide" hidden={tab === "versions"}>
                {mayChange ? (
                  <AgentForm
                    key={`${version} ${discards}`}
                    value={edited ?? definition}
                    setValue={setEdited}
                    onSave={save}
                    onDiscard={edited && discard}
                  />
                ) : (
                  <ReadOnly definition={definition}>
                    {read_only
                      ? "It comes from the operator's files. Edit its file to change it."
                      : `Only ${owner} or an admin can change it.`}
                  </ReadOnly>
                )}
              </div>
            </>
          )
        }
      </Loaded>
      {isDeleting && (
        <Confirm title={`Delete ${name}?`} verb="Delete" action={erase} onClose={() => setDeleting(false)}>
          All its versions go. Its chats can still be read, and can be given another agent.
        </Confirm>
      )}
    </Page>
  );
}

function ReadOnly({ definition, children }: { definition: Definition; children: string }) {
  const { name, instructions, ...settings } = definition;
  const [, navigate] = useLocation();
  // A copy can't have the secrets, which are never shown.
  const { toolsets: _, providers: __, ...copied } = definition;
  const copy = () => navigate("/agents/_new", { state: { definition: { ...copied, name: `${name}-copy` } } });
  return (
    <>
      <Notice action={useMe().can("agents") && <Button onClick={copy}>Make a copy</Button>}>{children}</Notice>
      <Section title="Prompt">
        <Verbatim label="Prompt" text={instructions || "None."} />
      </Section>
      {Object.keys(settings).length > 0 && (
        <Section title="Settings">
          <Arguments values={settings} />
        </Section>
      )}
    </>
  );
}
