/** Rewrites the server's errors, which name the API's fields, to name those of the form on the screen. */

import { humanize } from "./format";

/** The labels that a field may have, where that is not simply its name. */
const LABELS: Record<string, string[]> = {
  agent: ["Agent or workflow"],
  agents: ["Sub-agents"],
  allowed_urls: ["Private addresses that toolkits may use"],
  api_base: ["Address"],
  api_key: ["API key"],
  approval: ["Tool or pattern"],
  approvers: ["Who may approve"],
  at: ["Time"],
  body_markdown: ["Markdown"],
  "budget.dollars": ["US dollars"],
  "budget.seconds": ["Seconds"],
  "budget.tokens": ["Tokens"],
  cache_read: ["Read from the cache"],
  cache_write: ["Written to the cache"],
  conversation_starters: ["Starters"],
  default_model: ["Default model", "Model"],
  every: ["Interval"],
  instructions: ["Prompt"],
  label_selectors: ["Only alerts whose labels match"],
  max_iterations: ["Most replies in one task"],
  max_tokens: ["Most tokens in a reply"],
  message: ["Input"],
  monthly_cap: ["Monthly cap in US dollars"],
  pause_after: ["Failures in a row that pause it"],
  per_minute: ["Most deliveries in a minute"],
  schedule: ["Cron expression"],
  selectors: ["For alerts whose labels match"],
  session: ["Session key"],
  sources: ["Address", "Toolkit"],
  text: ["Note"],
  timezone: ["Time zone"],
  tools: ["Tools and MCP servers", "Tools for their own agents"],
  url: ["Address"],
  user: ["Run as"],
  webhook: ["Webhook name"],
};
/** Matches a field's path where it starts a sentence, as in `budget.dollars: …` or `name must …`, or in backticks. */
const PATH = /(?<=^|\. )([a-z][a-z_]*(?:\.[\w*-]+)*)(?=: | must | is missing)|`([a-z_]+)`/g;

/** Replaces each field's name with its label in `form`. One that the form doesn't show was typed as JSON, and stays. */
export function withLabels(message: string, form: ParentNode | null | undefined): string {
  const shown = new Set([...(form?.querySelectorAll("label, legend") ?? [])].map((label) => label.textContent));
  const labelOf = (key: string) =>
    [...(Object.hasOwn(LABELS, key) ? (LABELS[key] ?? []) : []), humanize(key)].find((label) => shown.has(label));
  return message.replace(PATH, (whole, path?: string, quoted?: string) => {
    const key = (path ?? quoted ?? "").replace(/^provider\.|^providers\.[\w-]+\.?/, "");
    const [first = "", second] = key.split(".");
    const label = labelOf(key) ?? labelOf(first || "api_key"); // only its key is refused under a provider's own name
    if (!label) return whole;
    const isLine = first !== "sources" && /^\d+$/.test(second ?? "");
    return `“${label}”${isLine ? `, entry ${Number(second) + 1}` : ""}`;
  });
}
