import { useQuery } from "@tanstack/react-query";
import { Bot, Library, MessageSquare, Pencil, RefreshCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { NO_AGENT } from "../api/agents";
import { api, hasStatus } from "../api/client";
import { queryClient, refresh, useMe } from "../api/queries";
import { Button } from "../components/buttons";
import { ConfirmDeletion } from "../components/ConfirmDeletion";
import { Confirm } from "../components/Dialog";
import { Menu } from "../components/Menu";
import { Page } from "../components/Page";
import { Empty, Loaded, Loading, Notice } from "../components/status";
import { withoutConfigKeys } from "../lib/config-keys";
import { fromNow, joined, plural } from "../lib/format";
import { EditBase, GiveToAgent } from "./BaseDialogs";
import { Documents } from "./Documents";
import { FileDrop } from "./FileDrop";
import { Sources } from "./Sources";
import { type Base, countsOf, isEditable, isSyncing, StatusBadge, whoseOf } from "./status";
import { TrySearch } from "./TrySearch";
import { clearUploads } from "./uploads";

const [SYNCING_POLL_MS, POLL_MS] = [1000, 5000];

/** The page of one knowledge base: its sync, its sources, a search, and its documents. */
export function BasePage({ name }: { name: string }) {
  const { can } = useMe();
  const query = useQuery({
    queryKey: ["bases", "one", name],
    queryFn: () => api.readBase({ name }),
    refetchInterval: ({ state }) => (state.data && isSyncing(state.data) ? SYNCING_POLL_MS : POLL_MS),
  });
  if (hasStatus(query.error, 404)) {
    return (
      <Page title="Knowledge" back="/knowledge">
        <Empty icon={Library} title="This knowledge base isn't here">
          It has been deleted, or isn't granted to you.
        </Empty>
      </Page>
    );
  }
  return (
    <Page title={name} back="/knowledge" actions={query.data && <Actions base={query.data} />}>
      <Loaded query={query}>
        {(base) => (
          <>
            <Summary base={base} />
            {base.may_search && (
              <>
                {base.may_change && <FileDrop name={name} />}
                <Sources base={base} />
                {can("run") && <TrySearch base={base} />}
                <Documents base={base} />
              </>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ base }: { base: Base }) {
  const { name } = base;
  const [open, setOpen] = useState<"edit" | "delete">();
  const [, navigate] = useLocation();
  const close = () => setOpen(undefined);
  async function remove() {
    await api.deleteBase({ name });
    clearUploads(name);
    navigate("/knowledge", { replace: true });
    queryClient.removeQueries({ queryKey: ["bases"] });
    void refresh("toolsets");
  }
  if (!base.may_change || base.owner === null) return null;
  return (
    <>
      <Menu
        label="Base actions"
        choices={[
          isEditable(base) && { label: "Edit", icon: Pencil, action: () => setOpen("edit") },
          { label: "Delete", icon: Trash2, isDangerous: true, action: () => setOpen("delete") },
        ]}
      />
      {open === "edit" && <EditBase base={base} onClose={close} />}
      {open === "delete" && (
        <ConfirmDeletion
          dependents={() => api.listBaseDependents({ name })}
          title={`Delete ${name}?`}
          verb="Delete"
          action={remove}
          onClose={close}
        >
          Its uploaded files and its index go for good. What chats have already retrieved stays in them.
        </ConfirmDeletion>
      )}
    </>
  );
}

function Summary({ base }: { base: Base }) {
  const { name, description, owner, sync, embedding_model, may_search, may_change } = base;
  const { user, can } = useMe();
  const [open, setOpen] = useState<"give" | "prune">();
  const [, navigate] = useLocation();
  const close = () => setOpen(undefined);
  async function startSync(prune: boolean) {
    await api.syncBase({ name, body: { prune } });
    await refresh("bases");
  }
  async function chat() {
    const { id } = await api.createSession({ body: { agent: { name: NO_AGENT }, changes: { tools: [name] } } });
    navigate(`/chat/${id}`);
    await refresh("sessions");
  }
  const prune = <Button onClick={() => setOpen("prune")}>Prune</Button>;
  return (
    <section className="card stack" aria-label="Knowledge base">
      <div className="row top">
        <h2 className="grow">{countsOf(base)}</h2>
        <StatusBadge base={base} />
      </div>
      {description && <p>{description}</p>}
      <p className="hint">
        {joined(
          whoseOf(base, user.name),
          embedding_model ? `Searched by keywords and with ${embedding_model}` : "Searched by keywords",
          sync.finished_at && `Synced ${fromNow(sync.finished_at)}`,
        )}
      </p>
      {isSyncing(base) && <Progress base={base} />}
      {sync.problems.map((problem, position) => (
        <Notice key={position} tone="warning" action={may_change && problem.includes("--prune") && prune}>
          {withoutConfigKeys(problem).replace("sync with --prune", "prune it")}
        </Notice>
      ))}
      {may_search ? (
        <div className="row">
          {can("run") && (
            <Button tone="primary" icon={MessageSquare} onClick={chat}>
              Chat with it
            </Button>
          )}
          {can("agents") && (
            <Button icon={Bot} onClick={() => setOpen("give")}>
              Give to an agent
            </Button>
          )}
          {may_change && (
            <Button icon={RefreshCw} onClick={() => startSync(false)}>
              Sync now
            </Button>
          )}
        </div>
      ) : (
        <Notice>Only {owner} can search it, or see what it holds.</Notice>
      )}
      {open === "give" && <GiveToAgent base={base} onClose={close} />}
      {open === "prune" && (
        <Confirm title={`Prune ${name}?`} verb="Prune" action={() => startSync(true)} onClose={close}>
          Every document that its source no longer lists is removed. A share that isn't mounted also lists nothing, so
          check that first.
        </Confirm>
      )}
    </section>
  );
}

function Progress({ base: { status, sync } }: { base: Base }) {
  const { stage, listed, read, embedded, to_embed } = sync;
  if (status === "queued" || !stage) return <Loading>The sync is about to start…</Loading>;
  const words = {
    reading: `Reading: ${plural(listed, "document")} listed, ${read.toLocaleString("en")} new or changed`,
    embedding: `Embedding: ${embedded.toLocaleString("en")} of ${plural(to_embed, "passage")}`,
    indexing: "Indexing…",
  };
  return <Loading>{words[stage]}</Loading>;
}
