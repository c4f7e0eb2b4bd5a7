"""Where an unfinished task stands, computed from its events."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core.agent import Definition
from retinue.core.approval.rules import STRICTNESS, Rule, rule_for
from retinue.core.events import UNATTENDED
from retinue.core.json_text import JsonObject, to_canonical
from retinue.core.messages import ToolCall, ToolSpec
from retinue.runtime.state.call import Call
from retinue.runtime.state.drafts import ReplyDraft
from retinue.runtime.state.meter import Meter
from retinue.runtime.state.transcript import Past, Transcript, merged_state
from retinue.runtime.state.wait import CLIENT_RESULT, SUB_AGENT, TIMER, Wait


class TaskState:
    """An unfinished task. `apply` updates it with each event, so replaying the log gives the same state."""

    def __init__(self, opening: e.TaskQueued | e.TaskStarted, parent: "TaskState | None" = None) -> None:
        self.id = opening.task_id
        self.session_id = opening.session_id
        self.first_seq = opening.seq
        self.opening = opening
        self.parent = parent
        self.definition = opening.definition
        self.earlier: list[Definition] = []
        """Those of the agents that have handed it the conversation."""
        self.handoffs: list[str] | None = None
        """The path to its agent, once that has changed."""
        self.handoffs_made = 0
        self.tools = {spec.name: spec for spec in opening.tools}
        """Those that the model is shown."""
        self.callers_tools: list[ToolSpec] = []
        self.callers_notes: list[str] = []
        """These two were brought by its caller, and hold for whichever agent has the conversation."""
        if isinstance(opening, e.TaskStarted):
            self.callers_tools = [self.tools[name] for name in opening.callers_tools if name in self.tools]
            self.callers_notes = opening.notes[len(opening.notes) - opening.callers_notes :]
        self.model = opening.definition.model or ""
        """The model in use. A fallback stays in use for the rest of the task."""
        self.transcript = Transcript()
        self.transcript.apply(opening)
        self.given: list[e.StoredEvent] = []
        """The earlier turns, if its caller brought them."""
        self.meter = Meter()
        self.calls: dict[str, Call] = {}
        self.sub_tasks: dict[str, TaskState] = {}
        """By call, the sub-agent's task whose end will be that call's result."""
        self.writes: list[e.ToolStarted] = []
        """Kept only for a sub-agent, whose caller never sees its calls, and for a retry that can fall back."""
        self.ended_calls: set[str] = set()
        """For a sub-agent, the calls whose tools gave a result."""
        self.finished: e.TaskFinished | None = None
        self.warnings: dict[str, None] = {}
        self.epoch = 1
        self.attempt = 1
        self.replies = 0
        self.replies_counted_from = 0
        """`max_iterations` starts afresh with each steering message and each handoff."""
        self.unanswered: list[str] = []
        """The steering messages that came while it waited for a person, and have had no answer."""
        self.side_answer: str | None = None
        self.rounds = 0
        """How many of its replies made calls."""
        self.calls_made = 0
        self.repairs = 0
        self.written_calls = 0
        """How many answers have been sent back for holding a call as text, since the last real call."""
        self.refused_by: list[str] = []
        """The models that refused, and gave way to a fallback."""
        self.unreadable_replies = 0
        """How many of the latest replies held only calls whose arguments could not be read."""
        self.crashes = 0
        """Since the last reply or result."""
        self.was_idle = isinstance(opening, e.TaskQueued)
        """Nothing has run since it last waited, so it can't be what took a process down."""
        self.last_result_seq = 0
        """Where a workflow's latest step ended."""
        self.has_new_results = False
        """A workflow's step has ended, and the log doesn't show that the code has seen it."""
        self.retrieved: dict[str, e.Citation] = {}
        """For a root task: the passages that may be cited, by id. Those of earlier tasks are added when they are."""
        self._repeats: dict[tuple[str, str], int] = {}
        # These three are this process's own, not the log's.
        self.draft: ReplyDraft | None = None
        self.owned_epoch = 0
        self.asked_at: datetime | None = None

    @property
    def is_queued(self) -> bool:
        return isinstance(self.opening, e.TaskQueued)

    @property
    def root(self) -> "TaskState":
        return self.parent.root if self.parent else self

    @property
    def continues(self) -> list[str]:
        """For a workflow that is retried, the earlier tasks whose finished steps it keeps."""
        return self.opening.continues if isinstance(self.opening, e.TaskStarted) else []

    @property
    def is_served(self) -> bool:
        """Whether a server began it, and not a program or the terminal."""
        return self.root.opening.origin is not None

    @property
    def is_unattended(self) -> bool:
        """Whether a trigger or an alert began it, so that nobody is watching."""
        return self.root.opening.origin in UNATTENDED

    @property
    def outlives_its_caller(self) -> bool:
        """Whether its caller can come back for the answer. One who came by /v1 or /mcp can't."""
        return self.opening.origin not in ("v1", "mcp")

    @property
    def is_mine(self) -> bool:
        """Whether this process owns it."""
        return self.owned_epoch == self.epoch

    def state_after(self, past: Past) -> JsonObject:
        """The structured state as it stands, given what the task inherits."""
        return merged_state(self.definition.state, past.state, self.transcript.state)

    @property
    def falls_back_to(self) -> str | None:
        return self.opening.falls_back_to if isinstance(self.opening, e.TaskStarted) else None

    def lineage(self) -> list["TaskState"]:
        """This task, the one that it works for, and so on up to the root."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    def definitions(self) -> list[Definition]:
        """Its agent's definition, and then that of each agent whose rules it is under."""
        return [each for task in self.lineage() for each in (task.definition, *task.earlier)]

    def family(self) -> Iterator["TaskState"]:
        """This task and the unfinished ones that work for it, directly or not."""
        yield self
        for child in self.sub_tasks.values():
            if not child.finished:
                yield from child.family()

    def rule_for(self, tool: ToolSpec, arguments: JsonObject | None = None, granted: Iterable[str] = ()) -> Rule:
        """Whether a call is allowed, asks or is denied. A stricter rule of a caller or an earlier agent holds too.

        `granted` are patterns of commands that count as `allow` rules of every one of these agents.
        """
        definitions = self.definitions()
        only_reads = tool.idempotent and not (tool.writes or tool.open_world)
        asks = tool.approval or (not only_reads and any(each.cautious for each in definitions))
        usual: Rule = "ask" if asks else "allow"
        if not (granted or any(each.approval for each in definitions)):
            return usual
        allowed: dict[str, Rule] = {f"{tool.name}({pattern})": "allow" for pattern in granted}
        first, *others = (rule_for({**each.approval, **allowed}, tool.name, arguments) for each in definitions)
        own = first or usual
        inherited = (rule or own for rule in others)
        return max([own, *inherited], key=STRICTNESS.index)

    def approvers(self) -> list[list[str]]:
        """The approvers of its agent and of each caller's. Whoever approves a call must be in every list."""
        return [each.approvers for each in self.definitions() if each.approvers]

    def apply(self, event: e.StoredEvent) -> None:
        if not getattr(event, "step", None):  # no model is sent a workflow's steps
            self.transcript.apply(event)
        match event:
            case e.AssistantMessage() if event.answers:
                self.unanswered = [each for each in self.unanswered if each not in event.answers]
                self.side_answer = event.text
                self._next_attempt()
            case e.AssistantMessage():
                self._apply_reply(event)
            case e.InputQueued() if self.waits_for_a_person():
                self.unanswered.append(event.input_id)
            case e.InputDelivered():
                self.unanswered, self.replies_counted_from = [], self.replies
            case e.ToolStarted():
                self._start(event)
            case e.ToolResult():
                self._end(event)
                if event.passages:
                    self.root.retrieved |= {passage.id: passage for passage in event.passages}
            case e.ToolWaiting():
                call = self._call_of(event)
                call.wait, call.started, call.cut_off = Wait.for_answer(event), None, False
                self._mark_if_idle()
            case e.ToolChanged():
                self._call_of(event).arguments = event.arguments
            case e.AgentChanged():
                self._change_agent(event)
            case e.ToolPart():
                call = self.calls[event.call_id]
                call.parts.append(event.text)
                call.parts_chars, call.wait = call.parts_chars + len(event.text), Wait(CLIENT_RESULT, event.expires_at)
            case e.ToolApproved():
                call = self.calls[event.call_id]
                call.approved_as_of = call.request.seq if call.request else event.seq
                call.arguments, call.wait = event.arguments, None
                call.approved_preview = event.preview_digest
            case e.ToolPreviewed():
                shown = self.calls[event.call_id].shown
                shown.pop(event.by, None)
                shown[event.by] = event.digest
            case e.HistoryGiven():
                self.given, steps = event.split()
                for step in steps:
                    self.apply(step)
            case e.ToolsLoaded():
                self._load(event.tools)
            case e.ToolsListed():
                tools, notes = [*self.opening.tools, *event.tools], [*self.opening.notes, *event.notes]
                self.opening = replace(self.opening, tools=tools, notes=notes, late_toolsets=[])
                self._load(event.tools)
            case e.ModelRetry():
                self._next_attempt()
                self.model = event.next_model
                self.refused_by += [event.model] if event.error_code == "refusal" else []
            case e.WorkflowSuspended():
                self.has_new_results = False
                self._mark_if_idle()
            case e.ContextCompacted():
                self.crashes = 0
            case e.TaskWarning():
                self.warnings[event.message] = None
            case e.OutputRejected():
                self.repairs += event.cause == "schema"
                self.written_calls += event.cause == "written_call"
            case e.TaskStarted():
                self.opening, self.was_idle = event, False
            case e.TaskResumed():
                self._change_owner(event)
            case e.TaskFinished():
                self.finished, self.draft = event, None
                if (waiting := self.parent_call) and waiting.wait:
                    waiting.wait.is_met = True

    @property
    def parent_call(self) -> Call | None:
        """For a sub-agent, the open call that waits for it."""
        call_id = getattr(self.opening, "parent_call_id", "")
        return self.parent.calls.get(call_id) if self.parent and self.parent.sub_tasks.get(call_id) is self else None

    def delegate(self, call_id: str, child: "TaskState") -> None:
        """Make a call wait for a sub-agent's task."""
        self.sub_tasks[call_id], self.calls[call_id].wait = child, Wait(SUB_AGENT)
        self._mark_if_idle()

    def _change_agent(self, event: e.AgentChanged) -> None:
        self.definition, self.earlier, self.handoffs = event.definition, event.earlier, event.path
        self.opening = replace(
            self.opening, definition=event.definition, tools=event.tools, notes=event.notes, date=event.date
        )
        self.tools, self.model = {spec.name: spec for spec in event.tools}, event.definition.model or ""
        self.replies_counted_from = self.replies
        self.handoffs_made += event.is_new

    def _next_attempt(self) -> None:
        self.attempt += 1
        self.draft = None

    def _apply_reply(self, reply: e.AssistantMessage) -> None:
        self.calls, self.side_answer = {call.id: Call.of(call) for call in reply.tool_calls}, None
        if reply.attempt == 0:
            return
        self._repeats = self.repeats_with(reply.tool_calls)
        is_unreadable = bool(reply.tool_calls) and all(call.error for call in reply.tool_calls)
        self.unreadable_replies = self.unreadable_replies + 1 if is_unreadable else 0
        self.replies += 1
        self.written_calls = 0 if reply.tool_calls else self.written_calls
        self.rounds += bool(reply.tool_calls)
        self.calls_made += len(reply.tool_calls)
        self.crashes = 0
        self.was_idle = False
        self._next_attempt()

    def _start(self, event: e.ToolStarted) -> None:
        call = self._call_of(event)
        deadline = event.expires_at or (call.wait.deadline if call.wait else None)
        call.started, call.cut_off, call.wait = event, False, Wait(CLIENT_RESULT, deadline) if deadline else None
        call.runs += 1
        self.was_idle = self.was_idle and call.wait is not None
        if not event.idempotent:
            for caller in self._callers(call):
                caller.unsafe_calls.append(event)
        if event.writes and call.runs == 1:
            for task in self.lineage():
                if task.parent or task.falls_back_to:
                    task.writes.append(event)

    def _end(self, event: e.ToolResult) -> None:
        self.calls.pop(event.call_id, None)
        self.sub_tasks.pop(event.call_id, None)
        if self.parent and not e.was_cut_off(event):
            for sub_agent in self.lineage()[:-1]:
                sub_agent.ended_calls.add(event.call_id)
        if event.step:
            self.has_new_results, self.last_result_seq, self.was_idle = True, event.seq, False
        if event.parent_call_id is None:
            self.crashes = 0
        elif parent := self.calls.get(event.parent_call_id):
            parent.nested_results[event.call_id] = event
        self._mark_if_idle()

    def _load(self, specs: list[ToolSpec]) -> None:
        self.tools |= {spec.name: spec for spec in specs}
        pinned = {spec.name for spec in self.opening.tools}
        for name in self.tools.keys() - pinned - self.transcript.loaded.keys():
            del self.tools[name]  # crowded out by newer ones

    def _mark_if_idle(self) -> None:
        if self.calls and not self.has_new_results and all(call.wait for call in self._top_calls()):
            self.was_idle = True

    def _change_owner(self, event: e.TaskResumed) -> None:
        self.epoch = event.epoch
        self.crashes += event.after_crash
        self.was_idle = False
        self._next_attempt()
        for call in self.calls.values():
            call.cut_off = call.parent_id is not None or (call.started is not None and not call.wait)
        self._mark_if_idle()

    def _call_of(self, event: e.ToolChanged | e.ToolWaiting | e.ToolStarted) -> Call:
        if event.call_id not in self.calls:  # a nested call or a workflow's step appears in no reply
            call = Call(event.call_id, event.name, event.arguments, parent_id=event.parent_call_id, step=event.step)
            self.calls[call.id] = call
            self.has_new_results = self.has_new_results and not call.step
        return self.calls[event.call_id]

    def repeats_with(self, calls: Sequence[ToolCall]) -> dict[tuple[str, str], int]:
        """For each of a new reply's calls, how many replies in a row have now made it."""
        keys = ((call.name, to_canonical(call.arguments)) for call in calls)
        return {key: self._repeats.get(key, 0) + 1 for key in keys}

    def ancestors(self, call: Call) -> Iterator[Call]:
        while parent := self.calls.get(call.parent_id or ""):
            yield (call := parent)

    def _callers(self, call: Call) -> Iterator[Call]:
        """Every call that led to this one, through sub-agents too."""
        yield from self.ancestors(call)
        if self.parent and (delegating := self.parent_call):
            yield delegating
            yield from self.parent._callers(delegating)

    def children(self, call: Call) -> list[Call]:
        return [child for child in self.calls.values() if child.parent_id == call.id]

    def in_turn(self, calls: Iterable[Call]) -> list[Call]:
        """The calls of one reply that may go ahead now: all of them, or only the first."""
        return list(calls)[: None if self.definition.parallel_tool_calls or self.definition.workflow else 1]

    def _top_calls(self) -> list[Call]:
        return self.in_turn(call for call in self.calls.values() if call.parent_id is None)

    def current_calls(self) -> list[Call]:
        return [*self._top_calls(), *(call for call in self.calls.values() if call.parent_id is not None)]

    def waits_for_a_person(self) -> bool:
        """Whether an approval or a question of its own, or of a sub-agent's, is open."""
        calls = (call for task in self.family() for call in task.calls.values())
        return any(call.request and call.request.is_for_a_person for call in calls)

    @property
    def owes_an_answer(self) -> bool:
        """Whether a steering message would otherwise go unanswered until a person has decided a call."""
        return bool(self.unanswered) and self.waits_for_a_person()

    def is_idle(self, now: datetime) -> bool:
        """Whether all its calls wait, so that it needs no worker."""
        if not self.calls or self.has_new_results or self.owes_an_answer:
            return False
        return all(call.wait and not call.wait.is_over(now) for call in self._top_calls())

    def is_blocked(self, now: datetime, attended: Collection[str] = (), soon: timedelta = timedelta()) -> bool:
        """Whether it can only wait. The client tools in `attended`, and timers that end `soon`, count as at work."""
        if self.has_new_results or self.owes_an_answer or not any(call.wait for call in self.calls.values()):
            return False

        def is_call_blocked(call: Call) -> bool:
            if call.cut_off or call.can_resume(now):
                return False
            if child := self.sub_tasks.get(call.id):
                return child.is_blocked(now, attended, soon)
            if call.wait and call.wait.kind is TIMER:
                return not call.wait.is_over(now + soon)
            if call.wait:
                return not (call.wait.kind.is_for_a_client and call.name in attended)
            return bool(children := self.children(call)) and all(map(is_call_blocked, children))

        return all(map(is_call_blocked, self._top_calls()))

    def requests(self, now: datetime) -> list[e.ToolWaiting]:
        """The `tool.waiting` events of its calls that still wait."""
        return [c.request for c in self.calls.values() if c.request and not c.can_resume(now) and not c.cut_off]

    def overdue_calls(self, now: datetime) -> list[Call]:
        """The workflow's steps whose timers or time limits have run out, and that have not been ended yet."""
        return [call for call in self.calls.values() if call.step and not call.started and call.can_resume(now)]

    def next_deadline(self) -> datetime | None:
        return min((c.wait.deadline for c in self.calls.values() if c.wait and c.wait.deadline), default=None)
