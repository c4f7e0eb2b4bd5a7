"""The CPU of `retinue chat` for one streamed reply, in a pseudo-terminal of 80 columns. Linux only.

python -m bench.chat. Exits 1 if a token of a long reply costs much more than one of a short reply.
"""

import json
import os
import pty
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.report import Report, parser_for, publish, table, verdict

SHORT, LONG = 2000, 20_000
ROUNDS = 3
TOKEN_GAP = 0.0005
MOST_GROWTH = 1.3

_SENTENCE = "The **total** of a `cart` is wrong when [a coupon](https://shop.example/c) is applied *twice* to it. "
_CODE = "def total(items, coupon=0):\n    # in cents\n    return sum(item.price for item in items) - coupon\n"
_ROW = "| coupon applied twice | **fail** | 340 |\n"
_HEADING = "| Case | Result | ms |\n|---|---|--:|\n"
SHAPES = {
    "mixed": (
        "",
        f"## Findings\n\n{_SENTENCE * 3}\n\n- {_SENTENCE}\n\n```python\n{_CODE}```\n\n{_HEADING}{_ROW * 3}\n",
    ),
    "paragraph": ("", _SENTENCE),
    "list": ("", f"- {_SENTENCE}\n"),
    "code": ("```python\n", _CODE),
    "table": (_HEADING, _ROW),
}
"""How each reply starts, and what it then repeats."""


def tokens(shape: str, count: int) -> Iterator[str]:
    start, unit = (re.findall(r"(?s).{1,4}", text) for text in SHAPES[shape])
    return islice(chain(start, cycle(unit)), count)


class Model(BaseHTTPRequestHandler):
    """Answers `SHAPE COUNT` with that reply."""

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        shape, count = body["messages"][-1]["content"].split()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for token in tokens(shape, int(count)):
            self._send({"delta": {"content": token}})
            time.sleep(TOKEN_GAP)
        self._send({"delta": {}, "finish_reason": "stop"})
        self.wfile.write(b"data: [DONE]\n\n")

    def _send(self, choice: dict) -> None:
        self.wfile.write(f"data: {json.dumps({'choices': [{'index': 0, **choice}]})}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


class Chat:
    def __init__(self, terminal: int, pid: int) -> None:
        self._terminal, self._pid = terminal, pid
        self._read_to_prompt(b"Chat with")

    def cpu_of(self, shape: str, count: int) -> float:
        os.write(self._terminal, b"/clear\r")
        self._read_to_prompt(b"afresh")
        before = self._cpu()
        os.write(self._terminal, f"{shape} {count}\r".encode())
        shown = self._read_to_prompt(b"Ctrl-C stops")
        spent = self._cpu() - before
        if b"Error" in shown or shown.count(b"coupon") < "".join(tokens(shape, count)).count("coupon"):
            raise SystemExit(f"The {shape} reply was not shown in full: {shown[-500:]!r}")
        return spent

    def _read_to_prompt(self, after: bytes) -> bytes:
        """Only a prompt shows the cursor."""
        shown = bytearray()
        while not (shown.endswith(b"\x1b[?25h") and 0 <= shown.find(after) < shown.rfind(b" in, ")):
            shown += os.read(self._terminal, 1 << 16)
        return bytes(shown)

    def _cpu(self) -> float:
        fields = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def chatting() -> Iterator[Chat]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model, TemporaryDirectory() as folder:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        config = {"providers": {"lab": {"api_base": f"http://127.0.0.1:{model.server_port}"}}, "default_model": "lab/m"}
        Path(folder, "config.yaml").write_text(json.dumps(config))
        env = {"RETINUE_HOME": folder, "TERM": "xterm", "PYTHONUTF8": "1", "COLUMNS": "80", "LINES": "24"}
        ours, theirs = pty.openpty()
        command = [sys.executable, "-m", "retinue", "chat", "default"]
        with subprocess.Popen(command, cwd=folder, env=env, stdin=theirs, stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            try:
                yield Chat(ours, process.pid)
            finally:
                process.kill()
                model.shutdown()


def run() -> Report:
    rows = []
    with chatting() as chat:
        chat.cpu_of("mixed", SHORT)  # loads the renderer
        for shape in SHAPES:
            rounds = [(chat.cpu_of(shape, SHORT), chat.cpu_of(shape, LONG)) for _ in range(ROUNDS)]
            short, long = map(median, zip(*rounds, strict=True))
            growth = (long / LONG) / (short / SHORT)
            rows.append([shape, f"{short:.2f} s", f"{long:.2f} s", f"{growth:.2f}x", verdict(growth <= MOST_GROWTH)])
    text = table(["Reply", f"{SHORT:,} tokens", f"{LONG:,} tokens", "CPU a token, long against short", ""], rows)
    return Report("chat", text, "MISSED" not in text)


def main() -> int:
    options = parser_for("bench-chat", __doc__).parse_args()
    return publish("bench-chat", lambda: [run()], to_docs=options.write_docs)


if __name__ == "__main__":
    sys.exit(main())
