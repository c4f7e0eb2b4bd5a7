import { all, type Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { api } from "../app/client";
import { refresh, useMe } from "../app/queries";
import { Button } from "../kit/buttons";
import { Confirm, Dialog } from "../kit/Dialog";
import { moment } from "../kit/format";
import { Checkbox, Form, Group, NumberField, TextField, toggled } from "../kit/forms";
import { Item, Section } from "../kit/Page";
import { Empty, Loaded } from "../kit/states";
import { Secret } from "../kit/text";

const SCOPES = {
  read: "Read chats and agents",
  run: "Send messages",
  approve: "Decide approvals",
  agents: "Save agents",
  account: "Manage tokens and credentials",
  admin: "Manage users and settings",
};

export function Tokens() {
  const tokens = useQuery({ queryKey: ["tokens"], queryFn: () => all((cursor) => api.listTokens({ cursor })) });
  const [isMaking, setMaking] = useState(false);
  const [doomed, setDoomed] = useState<Schemas["TokenInfo"]>();
  return (
    <Section
      title="Your API tokens"
      about="For programs: the SDKs, OpenAI's clients and MCP hosts."
      action={
        <Button icon={Plus} onClick={() => setMaking(true)}>
          New token
        </Button>
      }
    >
      <Loaded query={tokens}>
        {(items) =>
          items.length ? (
            <ul className="list">
              {items.map((token) => (
                <Item
                  key={token.id}
                  title={token.name}
                  about={`${token.scopes.join(", ")} · ${token.expires_at ? `until ${moment(token.expires_at)}` : "no expiry"}`}
                >
                  <Button aria-label={`Revoke ${token.name}`} onClick={() => setDoomed(token)}>
                    Revoke
                  </Button>
                </Item>
              ))}
            </ul>
          ) : (
            <Empty icon={KeyRound} title="No tokens">
              Make one for each program, so that you can revoke it alone.
            </Empty>
          )
        }
      </Loaded>
      {isMaking && <NewToken onClose={() => setMaking(false)} />}
      {doomed && (
        <Confirm
          title={`Revoke ${doomed.name}?`}
          verb="Revoke"
          action={() => api.revokeToken({ token_id: doomed.id }).then(() => refresh("tokens"))}
          onClose={() => setDoomed(undefined)}
        >
          Whatever uses it is refused from now on.
        </Confirm>
      )}
    </Section>
  );
}

function NewToken({ onClose }: { onClose(): void }) {
  const me = useMe();
  const [name, setName] = useState("");
  const [scopes, setScopes] = useState<typeof me.scopes>(
    me.scopes.filter((scope) => scope === "read" || scope === "run"),
  );
  const [days, setDays] = useState<number>();
  const [token, setToken] = useState<string>();
  async function make() {
    setToken((await api.createToken({ body: { name, scopes, days } })).token);
    await refresh("tokens");
  }
  return (
    <Dialog title="New token" onClose={onClose}>
      {token ? (
        <>
          <p>Copy it now. It is not shown again.</p>
          <Secret label="Token" value={token} />
        </>
      ) : (
        <Form submit="Make token" action={make} onCancel={onClose}>
          <TextField label="What it is for" required value={name} onChange={setName} />
          <Group label="It can">
            {me.scopes.map((scope) => (
              <Checkbox
                key={scope}
                label={SCOPES[scope]}
                value={scopes.includes(scope)}
                onChange={(isIn) => setScopes(toggled(scopes, scope, isIn))}
              />
            ))}
          </Group>
          <NumberField label="Days until it expires" placeholder="Never" min={1} value={days} onChange={setDays} />
        </Form>
      )}
    </Dialog>
  );
}
