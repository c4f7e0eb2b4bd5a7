import { all, type Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { KeyRound } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "wouter";
import { api } from "../api/client";
import { refresh, useMe } from "../api/queries";
import { AddButton } from "../components/buttons";
import { Checkbox, Group, NumberField, toggled } from "../components/forms";
import { Section } from "../components/Page";
import { Empty, Loaded } from "../components/status";
import { NewToken, TokenList } from "../components/tokens";
import { useDraft } from "../components/useDraft";
import { dateTime } from "../lib/format";

const SCOPES = {
  read: "Read chats and agents",
  run: "Send messages",
  approve: "Decide approvals",
  agents: "Save agents",
  account: "Manage tokens and credentials",
  admin: "Manage users and settings",
};
const BEYOND_ROLE: Record<Schemas["User"]["role"], string[]> = {
  admin: [],
  member: ["admin"],
  viewer: ["run", "approve", "agents", "admin"],
};

/** The tab that makes and revokes the user's API tokens, or for an admin those of the account that the address names. */
export function Tokens() {
  const name = useSearchParams()[0].get("user") ?? "";
  const account = useQuery({
    queryKey: ["users", name],
    queryFn: () => api.readUser({ name }),
    enabled: Boolean(name),
  });
  return name ? <Loaded query={account}>{(user) => <TokensOf account={user} />}</Loaded> : <TokensOf />;
}

type Whose = { account?: Schemas["User"] | undefined };

function TokensOf({ account }: Whose) {
  const user = account?.name;
  const tokens = useQuery({
    queryKey: ["tokens", user],
    queryFn: () => all((cursor) => api.listTokens({ user, cursor })),
  });
  const [isMaking, setMaking] = useState(false);
  return (
    <Section
      title={user ? `API tokens of ${user}` : "Your API tokens"}
      about="For programs: the SDKs, OpenAI's clients and MCP hosts."
      action={<AddButton label="New token" onClick={() => setMaking(true)} />}
    >
      <Loaded query={tokens}>
        {(items) => (
          <TokenList
            tokens={items}
            about={({ scopes, expires_at }) =>
              `${scopes.join(", ")} · ${expires_at ? `until ${dateTime(expires_at)}` : "no expiry"}`
            }
            revoke={({ id }) => api.revokeToken({ token_id: id }).then(() => refresh("tokens"))}
            warning="Whatever uses it is refused from now on."
            empty={
              <Empty icon={KeyRound} title="No tokens">
                Make one for each program, so that you can revoke it alone.
              </Empty>
            }
          />
        )}
      </Loaded>
      {isMaking && <NewApiToken account={account} onClose={() => setMaking(false)} />}
    </Section>
  );
}

function NewApiToken({ account, onClose }: Whose & { onClose(): void }) {
  const me = useMe();
  const offered = me.scopes.filter((scope) => !account || !BEYOND_ROLE[account.role].includes(scope));
  const usual: typeof me.scopes = offered.filter((scope) => scope === "read" || scope === "run");
  const initial = { name: "", scopes: usual, days: undefined as number | undefined };
  const draft = useDraft(`token of ${account?.name ?? me.user.name}`, initial, onClose);
  const { scopes, days } = draft.values;
  async function make(name: string) {
    const made = await api.createToken({ body: { name, scopes, days, user: account?.name } });
    await refresh("tokens");
    return made;
  }
  return (
    <NewToken title="New token" draft={draft} make={make}>
      <Group label="It can">
        {offered.map((scope) => (
          <Checkbox
            key={scope}
            label={SCOPES[scope]}
            value={scopes.includes(scope)}
            onChange={(isIn) => draft.change({ scopes: toggled(scopes, scope, isIn) })}
          />
        ))}
      </Group>
      <NumberField label="Days until it expires" placeholder="Never" min={1} {...draft.field("days")} />
    </NewToken>
  );
}
