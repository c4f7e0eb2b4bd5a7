import type { Delta, EventOf, RetinueEvent, Schemas } from "@retinue/client";
import { json } from "../../lib/format";

export type Content = Schemas["Turn"]["content"];

/** A node that changes in place. `version` grows with each change in or below it, so only that part renders again. */
interface Versioned {
  version: number;
  parent?: Versioned | undefined;
}

export interface Reply {
  kind: "reply";
  attempt: number;
  text: string;
  reasoning: string;
  citations: Schemas["Citation"][];
  isStreaming: boolean;
  /** Whether `text` shows the structured output so far, in place of the raw JSON stream. */
  isStructured?: boolean;
  /** Whether it answers a steering message while a call goes on waiting. */
  isSideAnswer?: boolean;
}

/** A message that was sent to steer the task. */
export interface Steering {
  kind: "steering";
  id: string;
  content: Content;
  /** `unread` until the model gets it, and `left` if the task ended before that. */
  state: "unread" | "answered" | "delivered" | "left";
}

interface Handoff {
  kind: "handoff";
  agent: string;
}

interface Note {
  kind: "note";
  text: string;
  isWarning?: boolean;
  /** Longer text, which is shown when the note is expanded. */
  details?: string;
}

export interface Call extends Versioned {
  kind: "call";
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  /** The arguments as they were before a hook changed them. */
  original?: Record<string, unknown> | undefined;
  progress: string;
  /** Its place in a workflow's run. All attempts at a step have the same. */
  step?: string | null;
  /** The pipeline's node that made it. */
  node?: string | undefined;
  openedAt?: string | null;
  /** What it waits for now. */
  waiting?: EventOf<"tool.waiting"> | undefined;
  /** What it last waited for, also once that is over. */
  request?: EventOf<"tool.waiting">;
  answered?: EventOf<"tool.answered">;
  decision?: EventOf<"tool.approved" | "tool.denied">;
  started?: EventOf<"tool.started">;
  result?: EventOf<"tool.result">;
  /** The calls that this tool made. */
  calls: Call[];
  subAgent?: Run;
}

/** A task's steps, or a sub-agent's. */
export interface Run extends Versioned {
  opening?: EventOf<"task.started">;
  steps: (Reply | Note | Call | Steering | Handoff)[];
  /** The path to the agent that has the conversation, if that has been handed over. */
  handoffs?: string[];
  /** The nodes that a pipeline has entered, in order. */
  path: string[];
  draft?: Reply | undefined;
  answer?: Reply;
  end?: EventOf<"task.finished">;
}

export const isFinished = (status: string) => ["done", "stopped", "failed"].includes(status);

export function textOf(content: Content): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === "text" && !part.file_id ? part.text : [])).join("\n");
}

/** Builds the tree of replies, notes and calls that the transcript shows, from a task's events. */
export class TaskSteps {
  readonly #runs = new Map<string, Run>();
  readonly #calls = new Map<string, Call>();
  readonly steering = new Map<string, Steering>();
  readonly root: Run = { version: 0, steps: [], path: [] };

  constructor(taskId: string, events: RetinueEvent[] = []) {
    this.#runs.set(taskId, this.root);
    for (const event of events) this.apply(event);
  }

  get calls(): Call[] {
    return [...this.#calls.values()];
  }

  apply(event: RetinueEvent): void {
    const caller = event.type === "task.started" && this.#calls.get(event.parent_call_id ?? "");
    if (caller) {
      caller.subAgent = { version: 0, parent: caller, steps: [], path: [] };
      this.#runs.set(event.task_id, caller.subAgent);
    }
    const run = this.#runs.get(event.task_id);
    for (let node = run && this.#change(run, event); node; node = node.parent) node.version++;
  }

  /** Applies an event to a run, and returns the innermost part that changed. */
  #change(run: Run, event: RetinueEvent): Versioned | undefined {
    switch (event.type) {
      case "task.started":
        run.opening = event;
        return run;
      case "value.recorded":
        if (/:node\d*$/.test(event.key)) run.path.push(String(event.value));
        return run;
      case "text.delta":
      case "reasoning.delta": {
        const draft = draftOf(run, event.attempt);
        const field = event.type === "text.delta" ? "text" : "reasoning";
        if (!(field === "text" && draft.isStructured)) draft[field] = appendDelta(draft[field], event);
        return run;
      }
      case "output.partial":
        Object.assign(draftOf(run, event.attempt), { text: answerOf(event.output), isStructured: true });
        return run;
      case "assistant.message":
        if (event.answers.length) dropDraft(run); // so that it stands right after the messages that it answers
        for (const id of event.answers) Object.assign(this.steering.get(id) ?? {}, { state: "answered" });
        Object.assign(draftOf(run, event.attempt, false), {
          text: event.text,
          reasoning: event.reasoning,
          citations: event.citations,
          isStreaming: false,
          isSideAnswer: event.answers.length > 0,
        });
        run.draft = undefined;
        for (const { id, name, arguments: values } of event.tool_calls) this.#call(run, id, name).arguments = values;
        return run;
      case "input.queued":
      case "input.delivered":
        this.#steer(run, event);
        return run;
      case "agent.changed":
        run.handoffs = event.path;
        if (event.is_new) run.steps.push({ kind: "handoff", agent: event.agent });
        return run;
      case "tool.changed": {
        const call = this.#call(run, event.call_id, event.name, event.parent_call_id);
        return Object.assign(call, { arguments: event.arguments, original: event.original });
      }
      case "task.finished":
        run.end = event;
        for (const step of run.steps) if (step.kind === "steering" && step.state === "unread") step.state = "left";
        dropDraft(run);
        applyAnswer(run, answerOf(event.output), event.citations);
        return run;
      case "history.given": {
        const own = event.events.findLastIndex((each) => each.type === "user.message");
        const details = event.events.slice(0, own).flatMap(lineOf).join("\n\n");
        if (details) run.steps.push({ kind: "note", text: "Earlier messages, as the caller sent them", details });
        for (const step of event.events.slice(own + 1)) this.#change(run, step);
        return run;
      }
      case "tool.progress": {
        const call = this.#calls.get(event.call_id);
        if (call) call.progress = appendDelta(call.progress, event);
        return call;
      }
      case "tool.waiting":
      case "tool.approved":
      case "tool.denied":
      case "tool.answered":
      case "tool.started":
      case "tool.result": {
        const call = this.#call(run, event.call_id, event.name, event.parent_call_id);
        if (call.openedAt === undefined)
          Object.assign(call, { openedAt: event.time, step: event.step, node: run.path.at(-1) });
        call.waiting = event.type === "tool.waiting" ? event : undefined;
        // An approver's edit is not the hook's doing.
        if (event.type === "tool.approved" && json(event.arguments) !== json(call.arguments)) call.original = undefined;
        if ("arguments" in event) call.arguments = event.arguments;
        if (event.type === "tool.started") call.started = event;
        else if (event.type === "tool.result") call.result = event;
        else if (event.type === "tool.waiting") call.request = event;
        else if (event.type === "tool.answered") call.answered = event;
        else call.decision = event;
        return call;
      }
      default: {
        if (event.type === "model.retry" || event.type === "task.resumed") dropDraft(run);
        const note = describeEvent(event);
        if (note) run.steps.push({ kind: "note", ...note });
        return run;
      }
    }
  }

  /** A message stands where the model got it, or else with its side answer. Until then it is where it arrived. */
  #steer(run: Run, { type, input_id: id, content }: EventOf<"input.queued" | "input.delivered">): void {
    const known = this.steering.get(id);
    if (known?.state === "answered") return;
    if (known) run.steps.splice(run.steps.lastIndexOf(known), 1);
    const step: Steering = { kind: "steering", id, content, state: type === "input.queued" ? "unread" : "delivered" };
    this.steering.set(id, step);
    if (type === "input.queued") run.steps.push(step);
    else addBeforeUnread(run.steps, step);
  }

  #call(run: Run, id: string, name: string, callerId?: string | null): Call {
    let call = this.#calls.get(id);
    if (!call) {
      const caller = this.#calls.get(callerId ?? "");
      call = { kind: "call", version: 0, parent: caller ?? run, id, name, arguments: {}, progress: "", calls: [] };
      addBeforeUnread(caller?.calls ?? run.steps, call);
      this.#calls.set(id, call);
    }
    return call;
  }
}

/** Lists what these steps wait for, and the calls and sub-agents inside them. */
export function waitsIn(steps: Run["steps"]): EventOf<"tool.waiting">[] {
  return steps.flatMap((step) => {
    if (step.kind !== "call" || step.result) return [];
    return step.waiting ?? waitsIn([...step.calls, ...(step.subAgent?.steps ?? [])]);
  });
}

/** Appends a delta to a text. Offset 0 replaces it, since a new stream resends each unfinished text. */
const appendDelta = (text: string, delta: Delta) => (delta.offset === 0 ? delta.text : text + delta.text);

/** Adds a step before the steering messages that the model has yet to get. */
function addBeforeUnread(steps: Run["steps"], step: Reply | Call | Steering): void {
  steps.splice(steps.findLastIndex((each) => each.kind !== "steering" || each.state !== "unread") + 1, 0, step);
}

function draftOf(run: Run, attempt: number, isLive = true): Reply {
  if (run.draft?.attempt !== attempt) {
    dropDraft(run);
    run.draft = { kind: "reply", attempt, text: "", reasoning: "", citations: [], isStreaming: true };
    // While a call waits, a new reply can only be a side answer.
    if (isLive && waitsIn(run.steps).length) run.steps.push(run.draft);
    else addBeforeUnread(run.steps, run.draft);
  }
  return run.draft;
}

export function answerOf(output: unknown): string {
  if (output === null || output === undefined) return "";
  return typeof output === "string" ? output : `\`\`\`json\n${json(output)}\n\`\`\``;
}

/** Shows the task's output as the last reply's text. The output may be that text, a part of it, or an object. */
function applyAnswer(run: Run, answer: string, citations: Reply["citations"]): void {
  if (!answer) return;
  const last = run.steps.findLast((step) => step.kind === "call" || (step.kind === "reply" && !step.isSideAnswer));
  const earlier = run.steps.findLast((step) => step.kind === "reply" && step.text === answer);
  const reply = last?.kind === "reply" ? last : earlier?.kind === "reply" ? earlier : undefined;
  run.answer = reply ?? { kind: "reply", attempt: 0, text: "", reasoning: "", citations, isStreaming: false };
  Object.assign(run.answer, { text: answer, citations });
  if (!reply) run.steps.push(run.answer);
}

function lineOf(event: RetinueEvent): string[] {
  if (event.type === "user.message" || event.type === "input.delivered") return [`User: ${textOf(event.content)}`];
  if (event.type === "tool.result") return [`Result of ${event.name}: ${textOf(event.content)}`];
  return event.type === "assistant.message" && event.text ? [`Assistant: ${event.text}`] : [];
}

function dropDraft(run: Run): void {
  if (run.draft) run.steps.splice(run.steps.lastIndexOf(run.draft), 1);
  run.draft = undefined;
}

function describeEvent(event: RetinueEvent): Omit<Note, "kind"> | undefined {
  switch (event.type) {
    case "model.retry":
      return { text: `${event.error} Trying ${event.next_model} in ${Math.ceil(event.wait)} s.`, isWarning: true };
    case "task.warning":
      return { text: event.message, isWarning: true };
    case "task.resumed":
      return event.after_crash ? { text: "Carried on after the server was cut off." } : undefined;
    case "output.rejected":
      if (event.cause === "written_call") {
        return { text: "The model wrote a tool call as text. It was not run, and the model is asked again." };
      }
      return { text: `The answer didn't fit its schema, so the model is asked again. ${event.error}` };
    case "context.compacted":
      return { text: "Older messages were summarised, to fit the model's context." };
    case "skill.activated":
      return { text: `Using the skill ${event.name}.` };
    case "tool.granted":
      return {
        text: `${event.by} allowed ${event.pattern ?? (event.command ? "this command" : event.name)} for the rest of this chat.`,
      };
    default:
      return undefined;
  }
}
