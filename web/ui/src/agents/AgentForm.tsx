import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Definition } from "../api/agents";
import { useAgents, useSkills } from "../api/queries";
import { ModelField, Parameters, ToolPicker } from "../components/agent-fields";
import { AddButton, Button, IconButton } from "../components/buttons";
import { Collapsible } from "../components/Collapsible";
import {
  Checkbox,
  Form,
  Group,
  LinesField,
  NumberField,
  Select,
  TextArea,
  TextField,
  toggled,
} from "../components/forms";
import { JsonField } from "../components/JsonField";
import { Section } from "../components/Page";
import { AgentToolkits, ToolkitDialog } from "../toolkits/AgentToolkits";
import { PipelineField } from "./PipelineField";

/** The keys that have fields of their own. The others are edited as JSON. */
const IN_THE_FORM = new Set(
  `name description model instructions pipeline welcome_message conversation_starters tools toolsets skills agents handoffs
  knows_date approval approvers always_ask temperature top_p max_tokens reasoning_effort max_iterations`.split(/\s+/),
);
const only = (definition: Definition, wanted: (key: string, value: unknown) => boolean): Definition =>
  Object.fromEntries(Object.entries(definition).filter(([key, value]) => wanted(key, value)));

interface Part {
  value: Definition;
  onChange(changes: Definition): void;
}

interface Props {
  value: Definition;
  setValue(value: Definition): void;
  isNew?: boolean;
  onSave(definition: Definition): Promise<void>;
  /** Discards the edits. It is undefined while there are none. */
  onDiscard: (() => void) | undefined;
  /** A message to show above the form's buttons. */
  notice?: ReactNode;
}

/** Drops the fields that were emptied, so that their defaults apply. */
export const toSave = (value: Definition) => only(value, (_, each) => each !== null);

/** The form that edits an agent's definition. */
export function AgentForm({ value, setValue, isNew, onSave, onDiscard, notice }: Props) {
  const [toolkit, setToolkit] = useState<string>();
  const onChange = (changes: Definition) => setValue({ ...value, ...changes });
  const text = (key: "name" | "description" | "instructions" | "welcome_message") => ({
    value: value[key] ?? "",
    onChange: (typed: string) => onChange({ [key]: typed }),
  });
  return (
    <>
      <Form
        className="wide long"
        submit={isNew ? "Create agent" : "Save"}
        action={() => onSave(toSave(value))}
        beside={onDiscard && <Button onClick={onDiscard}>Discard changes</Button>}
      >
        <Section title="Basics">
          {isNew && (
            <TextField
              label="Name"
              hint="Letters, digits and . _ -"
              required
              pattern="[A-Za-z0-9][A-Za-z0-9._\-]{0,63}"
              {...text("name")}
            />
          )}
          <TextField label="Description" {...text("description")} />
          <ModelField value={value.model ?? null} onChange={(model) => onChange({ model })} />
          <PromptOrPipeline value={value} onChange={onChange} />
        </Section>
        <Section title="What it can use">
          <ToolPicker value={value.tools ?? []} onChange={(tools) => onChange({ tools })} />
          <AgentToolkits value={value} onChange={onChange} isNew={isNew} onOpen={setToolkit} />
          <Skills value={value} onChange={onChange} />
          <OtherAgents
            field="agents"
            label="Sub-agents"
            hint="It can give these work, and gets their answers."
            value={value}
            onChange={onChange}
          />
          <OtherAgents
            field="handoffs"
            label="Handoffs"
            hint="It can pass the conversation to one of these, which then keeps it."
            value={value}
            onChange={onChange}
          />
        </Section>
        <Section title="Approvals" about="Without a rule, a tool that changes something asks first.">
          <Rules value={value} onChange={onChange} />
          <p className="hint">
            Hooks are code, so only the operator's files can add them. Those of the server's config apply to this agent
            too.
          </p>
        </Section>
        <Section title="Greeting" about="For the person who opens a chat. The model doesn't see it.">
          <TextArea label="Welcome message" rows={2} {...text("welcome_message")} />
          <LinesField
            label="Starters"
            hint="One on each line."
            value={value.conversation_starters ?? []}
            onChange={(conversation_starters) => onChange({ conversation_starters })}
          />
        </Section>
        <Collapsible summary="Parameters and other settings" holdsFields>
          <Parameters value={value} onChange={onChange} />
          <NumberField
            label="Most replies in one task"
            placeholder="25"
            min={1}
            step={1}
            value={value.max_iterations}
            onChange={(max_iterations) => onChange({ max_iterations })}
          />
          <Checkbox
            label="Tell it today's date"
            value={value.knows_date ?? true}
            onChange={(knows_date) => onChange({ knows_date })}
          />
          <JsonField
            label="Other settings"
            hint="As JSON: state, budget, triggers, output_schema, fallback_models and the rest."
            value={only(value, (key) => !IN_THE_FORM.has(key))}
            onChange={(others) => setValue({ ...(others as object), ...only(value, (key) => IN_THE_FORM.has(key)) })}
          />
        </Collapsible>
        {notice}
      </Form>
      {toolkit !== undefined && (
        <ToolkitDialog
          name={toolkit}
          value={value}
          onChange={onChange}
          isNew={isNew}
          onClose={() => setToolkit(undefined)}
        />
      )}
    </>
  );
}

function PromptOrPipeline({ value: { instructions, pipeline }, onChange }: Part) {
  const isPipeline = typeof pipeline === "string";
  // Only one of the two is saved, but changing one's mind loses neither.
  const [setAside, putAside] = useState("");
  function switchTo(wantsPipeline: boolean) {
    putAside((isPipeline ? pipeline : instructions) ?? "");
    onChange(wantsPipeline ? { pipeline: setAside, instructions: "" } : { pipeline: null, instructions: setAside });
  }
  return (
    <>
      <Checkbox
        label="Follow a pipeline"
        hint="A fixed graph of steps, in place of a prompt."
        value={isPipeline}
        onChange={switchTo}
      />
      {isPipeline ? (
        <PipelineField value={pipeline} onChange={(typed) => onChange({ pipeline: typed })} />
      ) : (
        <TextArea
          label="Prompt"
          rows={8}
          value={instructions ?? ""}
          onChange={(typed) => onChange({ instructions: typed })}
        />
      )}
    </>
  );
}

function Skills({ value: { skills: chosen }, onChange }: Part) {
  const skills = useSkills().data ?? [];
  if (!skills.length) return null;
  return (
    <Group label="Skills">
      <div className="choices">
        <Checkbox label="All skills" value={!chosen} onChange={(isAll) => onChange({ skills: isAll ? null : [] })} />
        {chosen &&
          skills.map(({ name, description }) => (
            <Checkbox
              key={name}
              label={name}
              hint={description}
              value={chosen.includes(name)}
              onChange={(isIn) => onChange({ skills: toggled(chosen, name, isIn) })}
            />
          ))}
      </div>
    </Group>
  );
}

function OtherAgents({
  field,
  label,
  hint,
  value,
  onChange,
}: Part & { field: "agents" | "handoffs"; label: string; hint: string }) {
  const chosen = value[field] ?? [];
  const nameOf = (agent: string | Definition) => (typeof agent === "string" ? agent : (agent.name ?? "agent"));
  // One that is defined in place stays on offer, so that a slip of the hand doesn't lose it.
  const [opened] = useState(chosen);
  const saved = (useAgents().data ?? []).map((agent) => agent.name).filter((name) => name !== value.name);
  const offered = new Map([...saved, ...opened].map((agent) => [nameOf(agent), agent]));
  if (!offered.size) return null;
  return (
    <Group label={label} hint={hint}>
      <div className="choices">
        {[...offered].map(([name, agent]) => (
          <Checkbox
            key={name}
            label={name}
            hint={typeof agent === "string" ? undefined : "Defined inside this agent"}
            value={chosen.some((each) => nameOf(each) === name)}
            onChange={(isIn) =>
              onChange({ [field]: isIn ? [...chosen, agent] : chosen.filter((each) => nameOf(each) !== name) })
            }
          />
        ))}
      </div>
    </Group>
  );
}

type Rule = NonNullable<Definition["approval"]>[string];

function Rules({ value, onChange }: Part) {
  const [rows, setRows] = useState(Object.entries(value.approval ?? {}));
  function change(next: [string, Rule][]) {
    setRows(next);
    onChange({ approval: Object.fromEntries(next.filter(([pattern]) => pattern)) });
  }
  return (
    <>
      {rows.map(([pattern, rule], position) => (
        <div className="row bottom rule" key={position}>
          <TextField
            label="Tool or pattern"
            placeholder="jira__delete_*"
            value={pattern}
            onChange={(typed) => change(rows.with(position, [typed.trim(), rule]))}
          />
          <Select
            label="Rule"
            value={rule}
            onChange={(chosen) => change(rows.with(position, [pattern, chosen as Rule]))}
          >
            <option value="ask">Ask</option>
            <option value="allow">Allow</option>
            <option value="deny">Deny</option>
          </Select>
          <IconButton icon={Trash2} label="Remove rule" onClick={() => change(rows.toSpliced(position, 1))} />
        </div>
      ))}
      <AddButton label="Add a rule" onClick={() => change([...rows, ["", "ask"]])} />
      <Checkbox
        label="Ask before every call"
        value={value.always_ask ?? false}
        onChange={(always_ask) => onChange({ always_ask })}
      />
      <LinesField
        label="Who may approve"
        hint="Names or role:admin, one on each line. Empty means the chat's user."
        rows={1}
        value={value.approvers ?? []}
        onChange={(approvers) => onChange({ approvers })}
      />
    </>
  );
}
