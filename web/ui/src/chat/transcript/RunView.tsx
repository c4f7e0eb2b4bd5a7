import { ArrowRightLeft, Bot, MessageCircleQuestion, Wrench } from "lucide-react";
import { createContext, lazy, memo, Suspense, use } from "react";
import { Collapsible } from "../../components/Collapsible";
import { onDemand } from "../../components/onDemand";
import { Loading, Notice } from "../../components/status";
import { Arguments, Verbatim } from "../../components/text";
import { withoutConfigKeys } from "../../lib/config-keys";
import { duration, escapeInvisible } from "../../lib/format";
import { Markdown } from "../../markdown/Markdown";
import { Attachments } from "../Attachments";
import { Answer } from "./Answer";
import { decidedBy, stateOf, summaryOf } from "./call-state";
import { ChatContext } from "./conversation";
import { holdsCall } from "./links";
import { StateMark } from "./StateMark";
import { type Call, type Reply, type Run, type Steering, textOf, waitsIn } from "./steps";

const Wait = onDemand(async () => (await import("./Wait")).Wait);
const Waits = onDemand(async () => (await import("./Wait")).Waits);
const RunPicture = lazy(() => import("../../workflows/RunPicture"));

/** True inside a workflow's timeline. Its waits are shown below it, so that no folded step or other page hides one. */
const InTimelineContext = createContext(false);

/** Shows the steps of a task: an agent's in their order, and a workflow's on a timeline. */
export function RunView({ run }: { run: Run }) {
  const isInTimeline = use(InTimelineContext);
  if (!run.opening?.definition.workflow) return <Steps steps={run.steps} />;
  return (
    <>
      <InTimelineContext value={true}>
        <Suspense fallback={<Loading />}>
          <RunPicture run={run} renderCall={(call) => <CallDetails call={call} />} />
        </Suspense>
      </InTimelineContext>
      <Steps steps={run.steps.filter((step) => step.kind !== "call")} />
      {!isInTimeline && <Waits calls={waitsIn(run.steps)} />}
    </>
  );
}

/** Shows replies, reasoning, notes, tool calls, and sub-agents inside their calls. */
function Steps({ steps }: Pick<Run, "steps">) {
  return steps.map((step, position) => {
    if (step.kind === "call") return <CallView key={step.id} call={step} version={step.version} />;
    if (step.kind === "reply") return <ReplyView key={position} {...step} />;
    if (step.kind === "steering") return <SteeringView key={step.id} {...step} />;
    if (step.kind === "handoff") {
      return (
        <p key={position} className="hint handoff">
          <ArrowRightLeft />{" "}
          <span>
            Handed over to <strong>{step.agent}</strong>
          </span>
        </p>
      );
    }
    if (step.details) {
      return (
        <Collapsible key={position} className="aside" summary={step.text}>
          <Verbatim text={step.details} label={step.text} />
        </Collapsible>
      );
    }
    return (
      <p key={position} className={step.isWarning ? "hint warning" : "hint"}>
        {step.isWarning ? withoutConfigKeys(step.text) : step.text}
      </p>
    );
  });
}

const ReplyView = memo(({ text, reasoning, citations, isStreaming }: Reply) => (
  <>
    {reasoning && (
      <Collapsible className="aside" summary={isStreaming && !text ? "Thinking…" : "Reasoning"}>
        <Markdown text={reasoning} isStreaming={isStreaming && !text} />
      </Collapsible>
    )}
    {text && <Answer text={text} citations={citations} isStreaming={isStreaming} />}
  </>
));

const STEERING_HINTS: Partial<Record<Steering["state"], string>> = {
  unread: "The agent sees this at its next step.",
  left: "The agent sees this with the next message.",
};

function SteeringView({ content, state }: Steering) {
  const text = textOf(content);
  return (
    <div className="question steering">
      <Attachments content={content} />
      {text && <div className="bubble">{text}</div>}
      {STEERING_HINTS[state] && <p className="hint">{STEERING_HINTS[state]}</p>}
    </div>
  );
}

function HookChange({ call: { original } }: { call: Call }) {
  return (
    original && (
      <Collapsible className="aside" summary="A hook changed the arguments">
        <p className="hint">Before, they were:</p>
        <Arguments values={original} />
      </Collapsible>
    )
  );
}

const needsAttention = (call: Call): boolean =>
  Boolean(call.waiting || call.result?.outcome_unknown) ||
  [...call.calls, ...(call.subAgent?.steps ?? [])].some((step) => step.kind === "call" && needsAttention(step));

const CallView = memo(({ call }: { call: Call; version: number }) => {
  const { name, result, started, subAgent, waiting, request, answered } = call;
  const isInTimeline = use(InTimelineContext);
  const { linkedCall } = use(ChatContext);
  if (waiting && waiting.reason !== "client" && !isInTimeline) {
    return (
      <Wait call={waiting}>
        <HookChange call={call} />
      </Wait>
    );
  }
  const took = result?.time && started?.time ? Date.parse(result.time) - Date.parse(started.time) : undefined;
  return (
    <Collapsible
      className={`call${result?.outcome_unknown ? " doubtful" : ""}${call.id === linkedCall ? " linked" : ""}`}
      isOpen={needsAttention(call) || holdsCall(call, linkedCall) || (!result && Boolean(subAgent || call.progress))}
      summary={
        <>
          {subAgent ? <Bot /> : request?.reason === "input" ? <MessageCircleQuestion /> : <Wrench />}
          <code className="clip">{name}</code>
          <span className="hint clip argument-summary">{escapeInvisible(summaryOf(call))}</span>
          {call.original && (
            <span className="hint">
              Changed<span className="wide-only"> by a hook</span>
            </span>
          )}
          {answered && <span className="hint">{decidedBy(call)}</span>}
          {took !== undefined && <span className="hint">{duration(took)}</span>}
          <StateMark state={stateOf(call)} />
        </>
      }
    >
      <CallDetails call={call} />
    </Collapsible>
  );
});

/** Shows what went into a call, who decided it, what it did, and what came out. */
function CallDetails({ call }: { call: Call }) {
  const { name, result, subAgent, request } = call;
  const question = request?.reason === "input" && request.question;
  const decided = decidedBy(call);
  return (
    <>
      {result?.outcome_unknown && (
        <Notice tone="warning">
          <strong>This call was cut off, and may or may not have taken effect.</strong> Check the system that {name}{" "}
          acts on for what the arguments below ask. It was not run again, and a repeat will ask a person first.
        </Notice>
      )}
      {question ? (
        <p className="question-text">{escapeInvisible(question.text)}</p>
      ) : (
        <Arguments values={call.arguments} />
      )}
      <HookChange call={call} />
      {decided && <p className="hint">{decided}</p>}
      {call.calls.map((inner) => (
        <CallView key={inner.id} call={inner} version={inner.version} />
      ))}
      {subAgent && (
        <section className="sub-agent stack" aria-label={`Sub-agent ${subAgent.opening?.agent}`}>
          <RunView run={subAgent} />
        </section>
      )}
      {!result && call.progress && <Verbatim label="Progress" text={call.progress} />}
      {result && (result.is_error || !(subAgent || request?.reason === "timer")) && (
        <>
          <Verbatim label="Result" text={textOf(result.content) || "No text."} />
          <Attachments content={result.content} />
        </>
      )}
    </>
  );
}
