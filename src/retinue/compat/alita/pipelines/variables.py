"""The variables and messages of one run of a pipeline."""

from collections.abc import Iterable, Mapping
from typing import Any

from retinue.compat.alita.pipelines.schema import Variable
from retinue.core.json_text import JsonObject, as_text

Message = dict[str, str]
_UNDECLARED = ("input", "router_output", "elitea_response")
"""Every pipeline can write these."""


class Variables:
    """A pipeline's state. It notes what this run writes, since only that can be the answer."""

    def __init__(self, declared: Mapping[str, Variable], kept: JsonObject, messages: list[Message]) -> None:
        self.declared = {name: each for name, each in declared.items() if name not in ("input", "messages")}
        self.values = {name: kept[name] if name in kept else each.default() for name, each in self.declared.items()}
        self.values["messages"] = messages
        self.written: JsonObject = {}
        """What this run has written, with the latest last."""
        self.last_reply = ""
        self._appends = not declared or "messages" in declared

    def fill_defaults(self) -> None:
        for name, variable in self.declared.items():
            if self.values[name] in (None, "", [], {}):
                self.values[name] = variable.default()

    def own(self) -> JsonObject:
        """The declared variables, without `input` and `messages`."""
        return {name: self.values[name] for name in self.declared}

    @property
    def messages(self) -> list[Message]:
        return list(self.values["messages"])

    def text(self, name: str) -> str:
        """A variable as an `fstring` shows it."""
        if name == "messages":
            return "\n".join(message["content"] for message in self.messages)
        return str(self.values.get(name, ""))

    def write(self, name: str, value: Any) -> None:
        if name == "messages":
            self.add_messages(as_messages(value))
        elif name in self.declared or name in _UNDECLARED:
            self.written.pop(name, None)
            self.values[name] = self.written[name] = value

    def clear(self, name: str) -> None:
        if (value := self.values.get(name)) is not None:
            self.values[name] = type(value)()
            self.written.pop(name, None)

    def say(self, reply: Any) -> None:
        self.add_messages([{"role": "assistant", "content": as_text(reply)}])

    def add_messages(self, added: list[Message], after: Iterable[Message] = ()) -> None:
        """Add to `messages`. Unless that is declared, it becomes these, `after` the ones that they answer."""
        self.values["messages"] = [*(self.messages if self._appends else after), *added]
        replies = [each["content"] for each in added if each["role"] == "assistant" and each["content"].strip()]
        self.last_reply = replies[-1] if replies else self.last_reply


def as_messages(value: Any) -> list[Message]:
    """Read one message or several, each as text or with a role. Text alone is the user's."""
    return [_as_message(item) for item in (value if isinstance(value, list) else [value]) if item]


def _as_message(item: Any) -> Message:
    if not (isinstance(item, dict) and "content" in item):
        return {"role": "user", "content": as_text(item)}
    is_reply = str(item.get("role") or item.get("type")).lower() in ("assistant", "ai")
    return {"role": "assistant" if is_reply else "user", "content": as_text(item["content"])}
