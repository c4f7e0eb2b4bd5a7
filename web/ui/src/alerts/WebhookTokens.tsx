import { useState } from "react";
import { api } from "../api/client";
import { AddButton } from "../components/buttons";
import { Section } from "../components/Page";
import { Empty, Loaded } from "../components/status";
import { Verbatim } from "../components/text";
import { NewToken, TokenList } from "../components/tokens";
import { useDraft } from "../components/useDraft";
import { dateTime } from "../lib/format";
import { useLive } from "./live-updates";

/** Makes and revokes the tokens that Alertmanager and Grafana send alerts with. */
export function WebhookTokens() {
  const tokens = useLive(["token"], ["webhook tokens"], () => api.listWebhookTokens());
  const [isMaking, setMaking] = useState(false);
  const add = <AddButton label="Webhook token" onClick={() => setMaking(true)} />;
  return (
    <Section title="Senders of alerts" about="Each token can send alerts, and nothing else." action={add}>
      <Loaded query={tokens}>
        {({ items }) => (
          <TokenList
            tokens={items}
            about={({ created_at }) => dateTime(created_at)}
            revoke={({ id }) => api.revokeWebhookToken({ token_id: id })}
            warning="Alerts that come with it are refused from now on."
            empty={<Empty title="No webhook tokens">Make one for Alertmanager or Grafana.</Empty>}
          />
        )}
      </Loaded>
      {isMaking && <NewWebhookToken onClose={() => setMaking(false)} />}
    </Section>
  );
}

function NewWebhookToken({ onClose }: { onClose(): void }) {
  const draft = useDraft("webhook token", { name: "" }, onClose);
  return (
    <NewToken
      title="New webhook token"
      make={(name) => api.createWebhookToken({ body: { name } })}
      advice={({ url }) => (
        <>
          <p>In Grafana, give a webhook contact point this address, with the token as bearer. For Alertmanager:</p>
          <Verbatim label="Alertmanager's config" text={receiver(url)} />
        </>
      )}
      draft={draft}
    />
  );
}

const receiver = (url: string) => `receivers:
  - name: retinue
    webhook_configs:
      - url: ${url}
        http_config:
          authorization: {credentials: TOKEN}`;
