import { newKey, type Schemas } from "@retinue/client";
import { Eye } from "lucide-react";
import { useState } from "react";
import { Link, Redirect, useLocation, useSearchParams } from "wouter";
import { api, hasStatus } from "../app/client";
import { refresh, useMe, useServer } from "../app/queries";
import { Button } from "../kit/buttons";
import { Bar, Page } from "../kit/Page";
import { Empty, Failure, Loaded, Notice } from "../kit/states";
import { useRemembered } from "../kit/storage";
import { Composer } from "./Composer";
import { SetupButton } from "./SetupButton";
import { DEFAULT_SETUP, type Setup, sessionFields, useDefinition } from "./setup";
import { Welcome } from "./Welcome";

export function NewChat() {
  const { can } = useMe();
  const server = useServer();
  const [search] = useSearchParams();
  if (!can("run")) {
    return (
      <Page title="Chats">
        <Empty icon={Eye} title="You can read chats that others share">
          Choose “Shared with me” beside the search box. An admin can let you start your own.
        </Empty>
      </Page>
    );
  }
  const agent = search.get("agent");
  const asked = agent ? { agent, version: Number(search.get("version")) || null, changes: {} } : undefined;
  return (
    <Loaded query={server}>
      {(info) =>
        !info.providers.length && can("admin") && !asked ? (
          <Redirect to="/setup" replace />
        ) : (
          <Start key={`${search}`} server={info} asked={asked} />
        )
      }
    </Loaded>
  );
}

function Start({ server, asked }: { server: Schemas["ServerInfo"]; asked: Setup | undefined }) {
  const { user, can } = useMe();
  const [, navigate] = useLocation();
  const [usual, setUsual] = useRemembered<Setup>(`private ${user.name} setup`);
  const [chosen, setChosen] = useState(asked);
  const setup = chosen ?? usual ?? DEFAULT_SETUP;
  const base = useDefinition(setup);
  const definition = { ...base.data, ...setup.changes };

  async function choose(next: Setup) {
    const isSame = next.agent === setup.agent && next.version === setup.version;
    const merged = { ...next, changes: { ...(isSame ? setup.changes : {}), ...next.changes } };
    setChosen(merged);
    // The agent and the model are kept for the next chat. A prompt or tools that stayed would be a surprise.
    setUsual(() => ({ ...merged, changes: merged.changes.model ? { model: merged.changes.model } : {} }));
  }

  /** With the draft's key, a second try finds the session and the message that the first may have made. */
  async function send(content: Schemas["NewMessage"]["content"], idempotencyKey = newKey()) {
    const { id } = await api.createSession({ body: sessionFields(setup) }, { idempotencyKey });
    try {
      await api.sendMessage({ session_id: id, body: { content } }, { idempotencyKey });
    } catch (error) {
      // It was refused, so the session is empty. The next try may come with another setup.
      if (hasStatus(error, 402, 403, 404, 409, 413, 422, 429)) await api.deleteSession({ session_id: id });
      throw error;
    }
    void refresh("sessions");
    navigate(`/chat/${id}`);
  }

  const providers = can("admin") ? (
    <Link href="/settings/providers">Add a provider</Link>
  ) : (
    "Ask an admin to add a provider"
  );
  return (
    <>
      <Bar title="New chat" />
      <Welcome definition={definition} onStart={send}>
        {!server.providers.length && <Notice tone="warning">No model is set up yet. {providers}.</Notice>}
        {server.is_demo && <Notice>This is a scripted demo, not a real model. {providers} for real answers.</Notice>}
        {hasStatus(base.error, 404) ? (
          <Notice tone="warning" action={<Button onClick={() => choose(DEFAULT_SETUP)}>Use the default</Button>}>
            The agent {setup.agent} is no longer here.
          </Notice>
        ) : (
          base.error && <Failure error={base.error} retry={base.refetch} />
        )}
      </Welcome>
      <Composer draftId="new" skills={definition.skills} onSend={send}>
        <SetupButton setup={setup} current={definition} onChange={choose} />
      </Composer>
    </>
  );
}
