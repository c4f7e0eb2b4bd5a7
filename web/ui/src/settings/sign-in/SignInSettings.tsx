import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { api, hasStatus } from "../../api/client";
import { queryClient, refresh } from "../../api/queries";
import { Collapsible } from "../../components/Collapsible";
import { Checkbox, Form, LinesField, NumberField, Select } from "../../components/forms";
import { Section } from "../../components/Page";
import { Loaded, Notice } from "../../components/status";
import { showToast } from "../../components/toasts";
import { useUnsaved } from "../../components/useDraft";
import { isSame, useEdit } from "../../components/useEdit";
import { GroupRules, ROLES } from "./GroupRules";
import { OidcFields, ProxyFields } from "./MethodFields";
import { ServerAddress } from "./ServerAddress";

type Settings = Required<Omit<Schemas["SignInChanges"], "expected">>;
const QUERY_KEY = ["sign-in settings"];

const LABELS: Record<string, string> = {
  "oidc.issuer": "Issuer",
  "oidc.client_id": "Client ID",
  "oidc.client_secret": "Client secret",
  "oidc.label": "Name on the button",
  "oidc.groups_claim": "Claim with the groups",
  "oidc.scopes": "Scopes",
  "proxy.addresses": "The proxy's addresses",
  "proxy.user_header": "Header with the user",
  "proxy.groups_header": "Header with the groups",
  "proxy.secret": "The proxy's secret",
  "proxy.sign_out_url": "The proxy's sign-out page",
  proxy: "The proxy",
  allowed_domains: "Allowed domains",
  groups: "Groups",
  monthly_cap: "Monthly cap",
  recheck_minutes: "Minutes between checks",
  unconfirmed_hours: "Hours of access without a check",
};
const KEYS = new RegExp(`(?<=^| )(${Object.keys(LABELS).join("|")})[\\w.[\\]]*:`, "g");

/** Throws the error again. If it names the config's keys, it names this form's fields instead. */
function withLabels(error: unknown): never {
  throw hasStatus(error, 422) ? new Error(error.message.replace(KEYS, (_, key) => `${LABELS[key]}:`)) : error;
}

/** The admins' tab that sets the server's address and company sign-in up. */
export function SignInSettings() {
  const setup = useQuery({
    queryKey: QUERY_KEY,
    queryFn: () => api.readSignInSettings(),
    refetchOnWindowFocus: false, // an admin goes to and fro between this page and the provider's
    gcTime: 0,
  });
  return (
    <>
      <ServerAddress />
      <Loaded query={setup}>{(saved) => <SettingsForm key={JSON.stringify(saved.settings)} setup={saved} />}</Loaded>
    </>
  );
}

function SettingsForm({ setup }: { setup: Schemas["SignInSetup"] }) {
  const saved = setup.settings as Settings;
  const untouched = { opened: saved, settings: saved };
  const [{ opened, settings } = untouched, store, latest] = useUnsaved<typeof untouched>("sign-in");
  const change = (changes: Partial<Settings>) =>
    store({ opened, settings: { ...(latest() ?? untouched).settings, ...changes } });
  const { oidc, proxy } = settings;
  const edit = useEdit();
  const isLeaving = (saved.oidc && saved.oidc.issuer !== oidc?.issuer) || (saved.proxy && !proxy);

  async function save() {
    if ((oidc || proxy) && !settings.groups.length && !settings.default_role) {
      throw new Error("Nobody could get in. Add a group, or give everyone else a role.");
    }
    if (oidc && !isSame(oidc, saved.oidc)) {
      const { ok, detail } = await api.checkSignInSettings({ body: settings });
      if (!ok) throw new Error(detail);
    }
    await edit.save({
      opened,
      edited: settings,
      async send(changes, expected) {
        queryClient.setQueryData(QUERY_KEY, await api.changeSignInSettings({ body: { ...changes, expected } }));
      },
      readLatest: async () => (await api.readSignInSettings()).settings,
    });
    store(undefined);
    showToast("Saved.");
    await refresh("users", "me", "sign-in");
  }

  const fields = (
    <>
      <Checkbox
        label="OpenID Connect"
        hint="Entra ID, Google, Okta, Keycloak and others."
        value={Boolean(oidc)}
        onChange={(isOn) => change({ oidc: isOn ? (saved.oidc ?? { issuer: "", client_id: "" }) : null })}
      />
      {oidc && <OidcFields setup={setup} value={oidc} onChange={(value) => change({ oidc: value })} />}
      <Checkbox
        label="A proxy names the user"
        hint="For a proxy in front of this server that signs people in, such as oauth2-proxy or Authelia."
        value={Boolean(proxy)}
        onChange={(isOn) => change({ proxy: isOn ? (saved.proxy ?? { addresses: [] }) : null })}
      />
      {proxy && <ProxyFields setup={setup} value={proxy} onChange={(value) => change({ proxy: value })} />}
      {(oidc || proxy) && <Admission value={settings} change={change} />}
    </>
  );
  return (
    <Section title="Company sign-in" about="People sign in with their company account, and get a user the first time.">
      {!setup.owner_has_password && (oidc || proxy) && (
        <Notice tone="warning">
          The owner has no password. One set under Account is the way in while the provider is down.
        </Notice>
      )}
      {setup.is_fixed ? (
        <>
          <Notice>The operator's config sets this. Edit it there.</Notice>
          <fieldset disabled className="stack">
            {fields}
          </fieldset>
        </>
      ) : (
        <Form
          className="long"
          submit={oidc && !isSame(oidc, saved.oidc) ? "Test and save" : "Save"}
          action={() => save().catch(withLabels)}
        >
          {fields}
          {isLeaving && <Notice tone="warning">Saving locks out everyone who signs in the way it was before.</Notice>}
          {edit.notice}
        </Form>
      )}
    </Section>
  );
}

function Admission({ value, change }: { value: Settings; change(changes: Partial<Settings>): void }) {
  const number = (key: "recheck_minutes" | "unconfirmed_hours") => ({
    required: true,
    min: 0,
    value: value[key],
    onChange: (given: number | undefined) => change({ [key]: given }),
  });
  return (
    <>
      <h3>Who gets in</h3>
      <LinesField
        label="Allowed domains"
        hint="One on each line. If there are any, people need a verified email address in one of them."
        placeholder="example.com"
        value={value.allowed_domains}
        onChange={(allowed_domains) => change({ allowed_domains })}
      />
      <GroupRules value={value.groups} onChange={(groups) => change({ groups })} />
      <div className="columns">
        <Select
          label="Everyone else"
          value={value.default_role ?? ""}
          onChange={(role) => change({ default_role: (role || null) as Settings["default_role"] })}
        >
          <option value="">Can't sign in</option>
          {ROLES}
        </Select>
        <NumberField
          label="Monthly cap of new users, in US dollars"
          placeholder="None"
          min={0}
          value={value.monthly_cap ?? undefined}
          onChange={(cap) => change({ monthly_cap: cap ?? null })}
        />
      </div>
      {value.default_role && !value.allowed_domains.length && (
        <Notice tone="warning">Anyone who has an account at the provider can get in.</Notice>
      )}
      <Collapsible summary="When someone leaves" holdsFields>
        <div className="columns">
          <NumberField
            label="Minutes between checks"
            hint="Someone whom the provider has removed is locked out at the next check, with their tokens."
            max={1440}
            {...number("recheck_minutes")}
          />
          <NumberField
            label="Hours of access without a check"
            hint="This holds while the provider is down, and after someone's last visit through a proxy."
            max={2160}
            {...number("unconfirmed_hours")}
          />
        </div>
      </Collapsible>
    </>
  );
}
