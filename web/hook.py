"""Hatchling's build hook, which puts the web UI in the wheel. Without Node, the wheel is made all the same."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WebUi(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # it serves the checkout's, which `make run` or web/build.py keeps current
            return
        script = runpy.run_path(str(Path(self.root, "web/build.py")))
        try:
            script["build"]()
        except script["BuildFailed"] as failure:
            self.app.display_warning(str(failure))
        build_data["artifacts"].append("/src/retinue/server/ui")
