"""The `retinue` command."""

import gc
import sys

from retinue import __version__
from retinue.cli import exit_codes


def main() -> None:
    if sys.argv[1:] == ["--version"]:  # Typer would load pydantic just to read the flag
        print(f"retinue {__version__}")
        return
    gc.set_threshold(10_000, 2, 2)  # at Python's 700, imports and open streams are walked again and again
    try:
        from retinue.cli.arguments.root import cli

        # A message such as "what is *.py?" must not be expanded into file names on Windows.
        cli.narrowed_to("".join(sys.argv[1:2]))(prog_name="retinue", windows_expand_args=False)
    except KeyboardInterrupt:  # while starting up
        sys.exit(exit_codes.INTERRUPTED)
