import json
import os
import sys
from pathlib import Path

from bench.servers import TOKEN, report_when_asked
from retinue.cli import main

report_when_asked()
config = {
    "providers": {"demo": {"type": "demo"}},
    "title_generation": False,
    "logging": {"level": "WARNING"},
    "dispatch": {"requests_per_minute": 1_000_000},
}
Path("config.yaml").write_text(json.dumps(config))
os.environ["RETINUE_TOKEN"] = TOKEN
sys.argv[1:] = ["serve", "--port", sys.argv[2]]
main()
