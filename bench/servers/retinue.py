import json
import os
import sys
from pathlib import Path

from bench.servers import TOKEN, report_when_asked
from bench.workload import API_KEY, INSTRUCTIONS, MODEL
from retinue.cli import main

report_when_asked()
url, port, *more = sys.argv[1:]
config = {"providers": {"bench": {"api_base": url, "api_key": API_KEY}}, "title_generation": False}
files = {
    "config.yaml": json.dumps(config | {"logging": {"level": "WARNING"}}),
    "agents/bench.agent.md": f"---\nmodel: bench/{MODEL}\ntools: [lookup]\n---\n{INSTRUCTIONS}",
    "tools/records.py": "from bench import workload\nfrom retinue import tool\nlookup = tool(workload.lookup)",
}
for name, text in files.items():
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
os.environ["RETINUE_TOKEN"] = TOKEN
sys.argv[1:] = ["serve", "--port", port, *more]
main()
