"""Durable agent runs. Names load on first use, so importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from retinue.app import Retinue
    from retinue.blocking import BlockingClient, BlockingRetinue, run_sync
    from retinue.client import Client, Preset
    from retinue.core.agent import Agent, Budget, Skill, TaskContext
    from retinue.core.content import image
    from retinue.core.errors import Blocked, Denied, Expired, OutcomeUnknown, RetinueError, StepFailed, ToolError
    from retinue.core.events import Citation, Event
    from retinue.core.messages import Reply, Request
    from retinue.core.types.catalog_view import CatalogView
    from retinue.core.types.sdk import Decision, Result
    from retinue.core.usage import Usage
    from retinue.hooks.definition import HookContext, hook
    from retinue.knowledge.toolkit import Knowledge
    from retinue.session import Session, Task
    from retinue.tools.base import ToolContext
    from retinue.tools.client import client_tool
    from retinue.tools.functions.function_tool import tool
    from retinue.workflows.definition import workflow
    from retinue.workflows.flow import Flow

__all__ = [
    "Agent",
    "Blocked",
    "BlockingClient",
    "BlockingRetinue",
    "Budget",
    "CatalogView",
    "Citation",
    "Client",
    "Decision",
    "Denied",
    "Event",
    "Expired",
    "Flow",
    "HookContext",
    "Knowledge",
    "OutcomeUnknown",
    "Preset",
    "Reply",
    "Request",
    "Result",
    "Retinue",
    "RetinueError",
    "Session",
    "Skill",
    "StepFailed",
    "Task",
    "TaskContext",
    "ToolContext",
    "ToolError",
    "Usage",
    "client_tool",
    "hook",
    "image",
    "run_sync",
    "tool",
    "workflow",
]

_HOMES = {
    "Agent": "core.agent",
    "Blocked": "core.errors",
    "BlockingClient": "blocking",
    "Citation": "core.events",
    "Knowledge": "knowledge.toolkit",
    "BlockingRetinue": "blocking",
    "Budget": "core.agent",
    "CatalogView": "core.types.catalog_view",
    "Client": "client",
    "Decision": "core.types.sdk",
    "Denied": "core.errors",
    "Event": "core.events",
    "Expired": "core.errors",
    "Flow": "workflows.flow",
    "HookContext": "hooks.definition",
    "OutcomeUnknown": "core.errors",
    "Preset": "client",
    "Reply": "core.messages",
    "Request": "core.messages",
    "Result": "core.types.sdk",
    "Retinue": "app",
    "RetinueError": "core.errors",
    "Session": "session",
    "Skill": "core.agent",
    "StepFailed": "core.errors",
    "Task": "session",
    "TaskContext": "core.agent",
    "ToolContext": "tools.base",
    "ToolError": "core.errors",
    "Usage": "core.usage",
    "client_tool": "tools.client",
    "hook": "hooks.definition",
    "image": "core.content",
    "run_sync": "blocking",
    "tool": "tools.functions.function_tool",
    "workflow": "workflows.definition",
}

if not TYPE_CHECKING:  # hidden, or type checkers would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'retinue' has no attribute {name!r}")
        from retinue.core.collector import collector_paused

        with collector_paused():
            value = globals()[name] = getattr(import_module(f"retinue.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
