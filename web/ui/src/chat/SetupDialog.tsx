import { useState } from "react";
import { ModelField, Parameters, ToolPicker } from "../agents/fields";
import { useAgents } from "../app/queries";
import { Dialog } from "../kit/Dialog";
import { Fold } from "../kit/Fold";
import { Form, Select, TextArea } from "../kit/forms";
import { Failure, Loaded } from "../kit/states";
import type { SetupProps } from "./SetupButton";
import { type Definition, PLATFORM, useDefinition } from "./setup";

export default function SetupDialog({ setup, current, onChange, onClose }: SetupProps & { onClose(): void }) {
  const [agent, setAgent] = useState(setup.agent);
  const [changes, setChanges] = useState<Definition>({});
  const agents = useAgents();
  const isSame = agent === setup.agent;
  const version = isSame ? setup.version : null;
  const other = useDefinition({ agent: isSame ? null : agent, version });
  const names = (agents.data ?? []).filter((each) => !each.error).map((each) => each.name);
  const change = (more: Definition) => setChanges({ ...changes, ...more });
  return (
    <Dialog title="Chat settings" onClose={onClose}>
      <Form submit="Apply" action={() => onChange({ agent, version, changes })} onDone={onClose} onCancel={onClose}>
        <Select
          label="Agent"
          hint="What you change below holds for this chat only."
          value={agent ?? ""}
          onChange={(name) => {
            setAgent(name || null);
            setChanges({});
          }}
        >
          <option value="default">Default agent</option>
          <option value="">No agent</option>
          {[...new Set([...names, setup.agent ?? "default"])]
            .filter((name) => name !== "default")
            .map((name) => (
              <option key={name} value={name}>
                {name.replace(PLATFORM, "Platform: ")}
              </option>
            ))}
        </Select>
        {agents.error && <Failure error={agents.error} retry={agents.refetch} />}
        <Loaded query={isSame ? { ...other, data: current } : other}>
          {(base) => {
            const value = { ...base, ...changes };
            return (
              <>
                <ModelField value={value.model} onChange={(model) => change({ model })} />
                <TextArea
                  label="Prompt"
                  value={value.instructions ?? ""}
                  onChange={(instructions) => change({ instructions })}
                />
                <Fold summary="Parameters">
                  <Parameters value={value} onChange={change} />
                </Fold>
                <ToolPicker value={value.tools ?? []} onChange={(tools) => change({ tools })} />
              </>
            );
          }}
        </Loaded>
      </Form>
    </Dialog>
  );
}
