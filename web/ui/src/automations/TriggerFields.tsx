import { useAgents, useMe } from "../api/queries";
import { Collapsible } from "../components/Collapsible";
import {
  Checkbox,
  type Controlled,
  Group,
  LinesField,
  NumberField,
  Select,
  TextArea,
  TextField,
} from "../components/forms";
import { JsonField } from "../components/JsonField";
import type { Schema } from "../lib/json-schema";
import { kindOf, type Settings } from "./settings";
import { WhenFields } from "./WhenFields";

interface Props extends Controlled<Settings> {
  agent: string;
  /** The saved settings, if the trigger is being edited. */
  opened?: Settings;
}

/** The fields of a trigger's settings. */
export function TriggerFields({ agent, opened, value, onChange }: Props) {
  const change = (changes: Settings) => onChange({ ...value, ...changes });
  const isAdmin = useMe().can("admin");
  const isWebhook = kindOf(value) === "webhook";
  const text = (key: "name" | "secret" | "filter" | "session" | "user") => ({
    value: value[key] ?? "",
    onChange: (typed: string) => change({ [key]: typed }),
  });
  const number = (key: "pause_after" | "per_minute") => ({
    min: 1,
    step: 1,
    value: value[key],
    onChange: (given: number | undefined) => change({ [key]: given }),
  });
  const budget = (key: "tokens" | "dollars" | "seconds") => ({
    min: 0,
    value: value.budget?.[key] ?? undefined,
    onChange: (given: number | undefined) => change({ budget: { ...value.budget, [key]: given } }),
  });
  const flag = (key: "cautious" | "overlap") => ({
    value: value[key] ?? isWebhook,
    onChange: (isOn: boolean) => change({ [key]: isOn }),
  });
  const needsSecret = opened !== undefined && !opened.webhook;
  const secretHint = opened ? "Type another to replace it." : "Left empty, one is made for you.";
  return (
    <>
      <TextField label="Name" placeholder="Optional" maxLength={100} {...text("name")} />
      <WhenFields value={value} onChange={onChange} />
      {isWebhook && needsSecret && <TextField label="Secret" required {...text("secret")} />}
      <MessageField
        agent={agent}
        isWebhook={isWebhook}
        value={value.message}
        onChange={(message) => change({ message })}
      />
      {isWebhook && (
        <TextField
          label="Filter"
          hint="A Jinja expression. A delivery for which it is false starts no run."
          placeholder={'event == "pull_request"'}
          className="mono"
          {...text("filter")}
        />
      )}
      <Collapsible summary="More" holdsFields>
        {isWebhook && !needsSecret && <TextField label="Secret" hint={secretHint} {...text("secret")} />}
        <TextField
          label="Session key"
          hint="A template. Runs for which it gives the same text share a chat."
          className="mono"
          {...text("session")}
        />
        {isAdmin && (
          <TextField
            label="Run as"
            hint="A user or a service account, whose tools, credentials and cap it uses."
            placeholder="Its owner"
            {...text("user")}
          />
        )}
        <LinesField
          label="Shared with"
          hint="Who can read its runs, one on each line. * is everyone."
          value={value.shared_with ?? []}
          onChange={(shared_with) => change({ shared_with })}
        />
        <Group label="Budget of each run" hint="Left empty, the agent's, or else 2,000,000 tokens and an hour at work.">
          <div className="columns pair">
            <NumberField label="Tokens" step={1} {...budget("tokens")} />
            <NumberField label="US dollars" {...budget("dollars")} />
            <NumberField label="Seconds" {...budget("seconds")} />
          </div>
        </Group>
        <Checkbox label="Cautious" hint="Only tools that are known just to read run unasked." {...flag("cautious")} />
        <Checkbox label="Runs may overlap" hint="One can start before the last has ended." {...flag("overlap")} />
        <div className="columns">
          {isWebhook ? (
            <NumberField label="Most deliveries in a minute" placeholder="600" {...number("per_minute")} />
          ) : (
            <Select
              label="Missed times"
              value={value.missed ?? "once"}
              onChange={(missed) => change({ missed: missed as NonNullable<Settings["missed"]> })}
            >
              <option value="once">One run makes up for them</option>
              <option value="all">Each gets its own run</option>
              <option value="skip">They are skipped</option>
            </Select>
          )}
          <NumberField label="Failures in a row that pause it" placeholder="5" {...number("pause_after")} />
        </div>
      </Collapsible>
    </>
  );
}

type Message = NonNullable<Settings["message"]> | null;

function MessageField(props: {
  agent: string;
  isWebhook: boolean;
  value: Message | undefined;
  onChange(to: Message): void;
}) {
  const { agent, isWebhook, value, onChange } = props;
  const schema = useAgents().data?.find(({ name }) => name === agent)?.definition.input_schema as
    | Schema
    | null
    | undefined;
  const variables = `{{ time }}, {{ last_run }}${isWebhook ? ", {{ event }}, {{ body.… }}" : ""}`;
  if (schema || (value && typeof value !== "string")) {
    const keys = Object.keys(schema?.properties ?? {}).join(", ");
    return (
      <JsonField
        label="Input"
        hint={`As JSON${keys && `, with the keys ${keys}`}. Each text is a template, with ${variables}.`}
        value={value ?? undefined}
        onChange={(given) => onChange((given ?? null) as Message)}
      />
    );
  }
  return (
    <TextArea
      label="Message"
      hint={`A template, with ${variables}.${isWebhook ? " Left empty, the whole body is sent." : ""}`}
      value={value ?? ""}
      onChange={onChange}
    />
  );
}
