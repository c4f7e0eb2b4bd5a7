/** What a chat runs with. */

import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { api } from "../app/client";

export type Definition = Schemas["AgentSpec"];

export interface Setup {
  /** Null is no agent: only the model, and what the chat itself adds. */
  agent: string | null;
  version: number | null;
  changes: Definition;
}

export const DEFAULT_SETUP: Setup = { agent: "default", version: null, changes: {} };
export const PLATFORM = "platform:";
export const NO_AGENT = "assistant";

export function sessionFields({ agent, version, changes }: Setup): Schemas["SessionFields"] {
  return { agent: agent ?? { name: NO_AGENT }, version, changes };
}

/** Before a session has it. A platform's agent is fetched only for a session. */
export function useDefinition({ agent, version }: Pick<Setup, "agent" | "version">) {
  return useQuery({
    queryKey: ["agents", "definition", agent, version],
    queryFn: async (): Promise<Definition> => {
      if (agent === null || agent.startsWith(PLATFORM)) return {};
      return (await api.readAgent({ name: agent, version })).definition;
    },
  });
}
