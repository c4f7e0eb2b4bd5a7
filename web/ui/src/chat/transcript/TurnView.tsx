import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { GitBranch, Pencil, RotateCcw } from "lucide-react";
import { memo, use, useState } from "react";
import { useLocation } from "wouter";
import { api } from "../../api/client";
import { refresh } from "../../api/queries";
import { withFootnotes, withoutMarks } from "../../citations/marks";
import { Button, CopyButton, IconButton } from "../../components/buttons";
import { Collapsible } from "../../components/Collapsible";
import { Confirm } from "../../components/Dialog";
import { Badge, Loaded, Loading, Notice } from "../../components/status";
import { useKeptState } from "../../components/useKeptState";
import { withoutConfigKeys } from "../../lib/config-keys";
import { duration, formatUsage, joined, plural, totalTokens } from "../../lib/format";
import { restoreFocusOnRemoval } from "../../lib/keyboard";
import { Attachments } from "../Attachments";
import { Answer } from "./Answer";
import type { Turn } from "./conversation";
import { ChatContext } from "./conversation";
import { type EditedMessage, EditMessage, toEdit } from "./EditMessage";
import { finishedSteps } from "./finished-steps";
import { Rating } from "./Rating";
import { ReadAloud } from "./ReadAloud";
import { RunView } from "./RunView";
import { answerOf, textOf } from "./steps";
import { OtherVersions, VersionSwitch } from "./Versions";

interface Props {
  turn: Turn;
  version: number | undefined;
  isLast: boolean;
  /** Whether another agent has the conversation than in the turn before. */
  isHandedOver: boolean;
}

/** Shows one turn: the user's message, the agent's steps and answer, and the buttons below. */
export const TurnView = memo(({ turn, isLast, isHandedOver }: Props) => {
  const { summary, steps } = turn;
  const end = summary ?? steps?.root.end;
  const answer = answerOf(end?.output);
  const isThinking = !end && !steps?.root.draft && !steps?.calls.some((call) => !call.result);
  // Folded away, a steering message or a handoff would leave the answer unexplained.
  const isUnfolded = isHandedOver || Boolean(summary?.steering.length);
  const isLinked = use(ChatContext).linkedTurn === turn.task_id;
  return (
    <article ref={restoreFocusOnRemoval} className={`turn${isLast ? " last" : ""}${isLinked ? " linked" : ""}`}>
      <UserMessage turn={turn} isLast={isLast} />
      <div className="answer stack">
        <OtherVersions turn={turn} />
        {summary?.has_steps &&
          (isUnfolded ? <LoadedSteps summary={summary} /> : <PastSteps summary={summary} isLast={isLast} />)}
        {summary && answer && <Answer text={answer} citations={summary.citations} />}
        {summary?.warnings.map((warning, position) => (
          <p key={position} className="hint warning">
            {withoutConfigKeys(warning)}
          </p>
        ))}
        {steps && <RunView run={steps.root} />}
        {isThinking && <Loading>{turn.status === "queued" ? "Queued" : "Working…"}</Loading>}
        {end && <TurnFooter turn={turn} end={end} answer={answer} isLast={isLast} />}
      </div>
    </article>
  );
});

function UserMessage({ turn, isLast }: { turn: Turn; isLast: boolean }) {
  const { id, isOwn } = use(ChatContext);
  const [edited, setEdited] = useKeptState<EditedMessage | undefined>(`${id} ${turn.task_id} edit`, undefined);
  const text = textOf(turn.content);
  const close = () => setEdited(undefined);
  if (edited) return <EditMessage turn={turn} isLast={isLast} value={edited} onChange={setEdited} onClose={close} />;
  return (
    <div className="question">
      <Attachments content={turn.content} />
      {text && <div className="bubble">{text}</div>}
      <div className="row tight">
        <div className="row tight actions">
          <CopyButton text={text} label="Copy message" />
          {isOwn && <IconButton icon={Pencil} label="Edit" onClick={() => setEdited(toEdit(turn))} />}
        </div>
        {isOwn && <VersionSwitch turn={turn} />}
      </div>
    </div>
  );
}

function PastSteps({ summary, isLast }: { summary: Schemas["Turn"]; isLast: boolean }) {
  const { isWorkflow, linkedTask } = use(ChatContext);
  const { calls, unknown_calls } = summary;
  return (
    <Collapsible
      className="aside"
      isOpen={(isWorkflow && isLast) || summary.task_id === linkedTask}
      summary={
        <>
          {calls && !isWorkflow ? plural(calls, "tool call") : "Steps"}
          {unknown_calls > 0 && (
            <Badge tone="warning">
              {unknown_calls} {isWorkflow ? "cut off" : "with unknown outcome"}
            </Badge>
          )}
        </>
      }
    >
      <LoadedSteps summary={summary} />
    </Collapsible>
  );
}

function LoadedSteps({ summary: { task_id, warnings } }: { summary: Schemas["Turn"] }) {
  const { id } = use(ChatContext);
  const steps = useQuery(finishedSteps(id, task_id));
  return (
    <Loaded query={steps}>
      {({ root }) => {
        // The answer and the warnings are shown below already.
        const rest = root.steps.filter((step) => !(step.kind === "note" && warnings.includes(step.text)));
        return (
          <RunView
            run={{ ...root, steps: rest.map((step) => (step === root.answer ? { ...step, text: "" } : step)) }}
          />
        );
      }}
    </Loaded>
  );
}

function TurnFooter(props: {
  turn: Turn;
  end: Schemas["Turn"] | Schemas["TaskFinished"];
  answer: string;
  isLast: boolean;
}) {
  const { turn, end, answer, isLast } = props;
  const { id, isOwn, mayBranch, isWorkflow } = use(ChatContext);
  const [, navigate] = useLocation();
  const target = { session_id: id, body: { task_id: turn.task_id } };
  const [isAsking, setAsking] = useState(false);
  const retry = () => (isLast ? api.retryMessage(target) : setAsking(true));
  // The server continues only a chat's last run. A retry of any other starts it over.
  const continues = isLast && end.retry_steps !== null;
  const verb = continues ? "Continue from the failed step" : isWorkflow ? "Start over" : "Try again";
  const again = isOwn && (isLast || !isWorkflow) && <Button onClick={retry}>{verb}</Button>;
  async function branch() {
    navigate(`/chat/${(await api.branchSession(target)).id}`);
    await refresh("sessions");
  }
  const isSummary = typeof turn.content !== "string" && turn.content[0]?.compact !== undefined;
  const seconds = "seconds" in end ? end.seconds : 0;
  const facts = [totalTokens(end.usage) > 0 && formatUsage(end.usage), seconds > 0 && duration(seconds * 1000)];
  return (
    <>
      {end.status === "failed" && (
        <Notice tone="bad" action={again}>
          {withoutConfigKeys(end.error ?? "")}
        </Notice>
      )}
      {isLast && end.status === "done" && turn.others?.later_error && (
        <Notice tone="warning" action={again}>
          A later try failed, and this answer is kept. {withoutConfigKeys(turn.others.later_error)}
        </Notice>
      )}
      {isAsking && (
        <Confirm
          title="Retry from here?"
          verb="Retry"
          action={() => api.retryMessage(target)}
          onClose={() => setAsking(false)}
        >
          All that came after it stays with this version, which you can go back to. What tools have done stays done.
        </Confirm>
      )}
      {end.status === "stopped" &&
        (continues ? <Notice action={again}>Stopped.</Notice> : <p className="hint">Stopped.</p>)}
      <div className="row tight actions">
        {answer && <CopyButton text={withFootnotes(answer, end.citations)} label="Copy answer" />}
        {answer && <ReadAloud text={withoutMarks(answer, end.citations)} />}
        {isOwn && !continues && <IconButton icon={RotateCcw} label="Retry" onClick={retry} />}
        {mayBranch && <IconButton icon={GitBranch} label="Branch from here" onClick={branch} />}
        {!isSummary && <Rating taskId={turn.task_id} given={turn.summary?.feedback ?? null} />}
        <span className="hint" title={`${end.usage.input_tokens} in, ${end.usage.output_tokens} out`}>
          {joined(...facts)}
        </span>
      </div>
    </>
  );
}
