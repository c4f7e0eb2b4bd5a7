"""The tasks, shared by the scripted model and every contender. Only the standard library may be imported here."""

from functools import cache
from typing import NamedTuple

MODEL = "scripted"
API_KEY = "unused"
INSTRUCTIONS = "Look up each key, then answer."
MAX_STEPS = 500
looked_up: list[str] = []


class Workload(NamedTuple):
    calls: int
    result_size: int
    warm_up: int
    """Tasks run before measuring."""
    batch: int
    """Tasks in one turn. For a server, both counts are for each stream."""
    tokens: int = 200


# A task's name is also its prompt, and tells the model which script to play.
WORKLOADS = {
    "short": Workload(calls=3, result_size=64, warm_up=10, batch=10),
    "long": Workload(calls=100, result_size=2048, warm_up=1, batch=1),
    "served": Workload(calls=1, result_size=64, warm_up=1, batch=3, tokens=100),
}


def tokens_of(task: str) -> list[str]:
    return [f"word{number} " for number in range(WORKLOADS[task].tokens - 1)] + ["end."]


@cache
def answer_of(task: str) -> str:
    return "".join(tokens_of(task))


async def lookup(key: str) -> str:
    """Look up a record.

    Args:
        key: The record's key.
    """
    looked_up.append(key)
    return result_for(key)


def key_for(task: str, step: int) -> str:
    return f"{task}-{step}"


def result_for(key: str) -> str:
    size = WORKLOADS[key.partition("-")[0]].result_size
    line = f"The record {key} is in order.\n"
    return (line * (size // len(line) + 1))[: size - 1] + "."
