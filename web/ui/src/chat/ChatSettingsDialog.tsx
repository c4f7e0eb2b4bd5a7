import { useLocation } from "wouter";
import { type Definition, isCode, isWorkflow, PLATFORM, useDefinition } from "../api/agents";
import { useAgents, useMe } from "../api/queries";
import { ModelField, Parameters, ToolPicker } from "../components/agent-fields";
import { Collapsible } from "../components/Collapsible";
import { Dialog } from "../components/Dialog";
import { Checkbox, Form, options, Select, TextArea, toggled } from "../components/forms";
import { ErrorNotice, Loaded, Notice } from "../components/status";
import { useDraft } from "../components/useDraft";
import type { ChatSettings, ChatSettingsProps } from "./chat-settings";

interface Edits {
  /** Until one is chosen here, the agent follows the chat's, which another tab may change. */
  chosen: Pick<ChatSettings, "agent" | "version"> | undefined;
  changes: Definition;
}

/** The dialog that chooses a chat's agent, and overrides its model, prompt and tools. */
export default function ChatSettingsDialog(props: ChatSettingsProps & { onClose(): void }) {
  const { settings, current, onChange, onClose } = props;
  const initial: Edits = { chosen: undefined, changes: {} };
  const draft = useDraft(`chat settings ${useLocation()[0]}`, initial, onClose);
  const { chosen, changes } = draft.values;
  const choose = (next: Edits["chosen"]) => draft.change({ chosen: next, changes: {} });
  const { agent, version } = chosen ?? settings;
  const agents = useAgents();
  const isSame = agent === settings.agent && version === settings.version;
  const other = useDefinition({ agent: isSame ? null : agent, version });
  const names = (agents.data ?? []).filter((each) => !each.error).map((each) => each.name);
  const offered = [...new Set([...names, settings.agent ?? "default"])].filter((name) => name !== "default");
  const { user, can } = useMe();
  const isOthers =
    agent !== null &&
    !agent.startsWith(PLATFORM) &&
    agents.data?.find(({ name }) => name === agent)?.owner !== user.name;
  const change = (more: Definition) => draft.change({ changes: { ...changes, ...more } });
  return (
    <Dialog title="Chat settings" onClose={draft.close}>
      <Form
        submit="Apply"
        action={() => onChange({ agent, version, changes })}
        onDone={draft.close}
        onCancel={draft.close}
      >
        {draft.notice}
        <Select
          label="Agent"
          hint="What you change below holds for this chat only."
          value={agent ?? ""}
          onChange={(name) => choose({ agent: name || null, version: null })}
        >
          <option value="default">Default agent</option>
          <option value="">No agent</option>
          {options(offered, (name) => name.replace(PLATFORM, "Platform: "))}
        </Select>
        {settings.version && agent === settings.agent && (
          <Checkbox
            label={`Stay on version ${settings.version}`}
            value={version !== null}
            onChange={(stays) => choose({ agent, version: stays ? settings.version : null })}
          />
        )}
        {agent?.startsWith(PLATFORM) && !(isSame && current.name) && (
          <Notice>Its prompt, model and tools come from the platform. What you set here takes their place.</Notice>
        )}
        {agents.error && <ErrorNotice error={agents.error} retry={agents.refetch} />}
        <Loaded query={isSame ? { ...other, data: current } : other}>
          {(base) => {
            const value = { ...base, ...changes };
            if (isCode(value))
              return <Notice>This is a workflow. Its code chooses its steps, tools and models.</Notice>;
            const alwaysAsk = (
              <Checkbox
                label="Ask before every call"
                hint="Also for a tool that was allowed for the rest of this chat."
                value={value.always_ask ?? false}
                onChange={(always_ask) => change({ always_ask })}
              />
            );
            if (isWorkflow(value) && isOthers && !can("admin")) {
              return (
                <>
                  <Notice>
                    This is someone else's pipeline. Its steps rely on its model and tools, so only its author can
                    change them.
                  </Notice>
                  {alwaysAsk}
                </>
              );
            }
            return (
              <>
                <ModelField value={value.model ?? null} onChange={(model) => change({ model })} />
                {!value.pipeline && (
                  <TextArea
                    label="Prompt"
                    value={value.instructions ?? ""}
                    onChange={(instructions) => change({ instructions })}
                  />
                )}
                <Collapsible summary="Parameters" holdsFields>
                  <Parameters value={value} onChange={change} />
                </Collapsible>
                <ToolPicker value={value.tools ?? []} onChange={(tools) => change({ tools })} />
                {Object.entries(value.toolsets ?? {}).map(([name, { type }]) => (
                  <Checkbox
                    key={name}
                    label={name}
                    hint={`The agent's own ${type} toolkit.`}
                    value={!value.excluded_toolsets?.includes(name)}
                    onChange={(isIn) =>
                      change({ excluded_toolsets: toggled(value.excluded_toolsets ?? [], name, !isIn) })
                    }
                  />
                ))}
                {alwaysAsk}
              </>
            );
          }}
        </Loaded>
      </Form>
    </Dialog>
  );
}
