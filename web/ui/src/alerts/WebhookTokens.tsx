import type { Schemas } from "@retinue/client";
import { Plus } from "lucide-react";
import { useState } from "react";
import { api } from "../app/client";
import { Button } from "../kit/buttons";
import { Confirm, Dialog } from "../kit/Dialog";
import { moment } from "../kit/format";
import { Form, TextField } from "../kit/forms";
import { Item, Section } from "../kit/Page";
import { Empty, Loaded } from "../kit/states";
import { Secret, Verbatim } from "../kit/text";
import { useLive } from "./live";

export function WebhookTokens() {
  const tokens = useLive(["token"], ["webhook tokens"], () => api.listWebhookTokens());
  const [isMaking, setMaking] = useState(false);
  const [doomed, setDoomed] = useState<Schemas["WebhookTokenInfo"]>();
  const add = (
    <Button icon={Plus} onClick={() => setMaking(true)}>
      Webhook token
    </Button>
  );
  return (
    <Section title="Senders of alerts" about="Each token can send alerts, and nothing else." action={add}>
      <Loaded query={tokens}>
        {({ items }) =>
          items.length ? (
            <ul className="list">
              {items.map((token) => (
                <Item key={token.id} title={token.name} about={moment(token.created_at)}>
                  <Button aria-label={`Revoke ${token.name}`} onClick={() => setDoomed(token)}>
                    Revoke
                  </Button>
                </Item>
              ))}
            </ul>
          ) : (
            <Empty title="No webhook tokens">Make one for Alertmanager or Grafana.</Empty>
          )
        }
      </Loaded>
      {isMaking && <NewToken onClose={() => setMaking(false)} />}
      {doomed && (
        <Confirm
          title={`Revoke ${doomed.name}?`}
          verb="Revoke"
          action={() => api.revokeWebhookToken({ token_id: doomed.id })}
          onClose={() => setDoomed(undefined)}
        >
          Alerts that come with it are refused from now on.
        </Confirm>
      )}
    </Section>
  );
}

const receiver = (url: string) => `receivers:
  - name: retinue
    webhook_configs:
      - url: ${url}
        http_config:
          authorization: {credentials: TOKEN}`;

function NewToken({ onClose }: { onClose(): void }) {
  const [name, setName] = useState("");
  const [made, setMade] = useState<Schemas["IssuedWebhookToken"]>();
  return (
    <Dialog title="New webhook token" onClose={onClose}>
      {made ? (
        <>
          <p>Copy it now. It is not shown again.</p>
          <Secret label="Token" value={made.token} />
          <p>In Grafana, give a webhook contact point this address, with the token as bearer. For Alertmanager:</p>
          <Verbatim label="Alertmanager's config" text={receiver(made.url)} />
        </>
      ) : (
        <Form
          submit="Make token"
          action={async () => setMade(await api.createWebhookToken({ body: { name } }))}
          onCancel={onClose}
        >
          <TextField label="What it is for" required value={name} onChange={setName} />
        </Form>
      )}
    </Dialog>
  );
}
