#!/usr/bin/env python3
"""Check findings on real programs by experiment: with small data, the miss must go.

usage: experiments.py WHYSTALL [NAME...]
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"
SECONDS = "3"

PYTHON = """
import random, sys
count = int(sys.argv[1])
table = {key: key for key in range(1000, 1000 + count)}
print("ready", flush=True)
draw = random.random
def look_up():
    while True:
        table[1000 + int(draw() * count)]
look_up()
"""

SQLITE = """
create table t(key integer, value integer);
with recursive n(i) as (select 0 union all select i + 1 from n where i + 1 < {count})
    insert into t select i, i from n;
create index by_key on t(key, value);
.shell echo ready
with recursive n(i) as (select 0 union all select i + 1 from n where i < 100000000)
    select sum((select value from t where key = i * 2654435761 % {count})) from n;
"""

NODE = """
const count = Number(process.argv[1]), next = Int32Array.from({length: count}, (_, i) => i);
for (let i = count - 1; i > 0; i--) {
    const j = Math.floor(Math.random() * i);
    [next[i], next[j]] = [next[j], next[i]];
}
function walk(at) {
    for (let i = 0; i < 100000; i++) at = next[at];
    return at;
}
let at = 0;
for (let i = 0; i < 10; i++) at = walk(at);
require("fs").writeSync(1, "ready\\n");
for (;;) at = walk(at);
"""


def python(count, folder):
    return ["/usr/bin/python3", "-c", PYTHON, str(count)]


def sqlite(count, folder):
    (folder / "query.sql").write_text(SQLITE.format(count=count))
    return ["sqlite3", ":memory:", f".read {folder}/query.sql"]


def node(count, folder):
    return ["node", "--perf-basic-prof", "-e", NODE, str(count)]


def container(name, *flags):
    def command(count, folder):
        subprocess.run(["g++", "-O2", *flags, f"-DENTRIES={count}", WORKLOADS / f"{name}.cpp",
                        "-o", folder / name], check=True)
        return [folder / name]
    return command


# The command, and the number of items that misses and that fits the first-level cache.
EXPERIMENTS = {
    "python3": (python, 10_000_000, 100),
    "sqlite3": (sqlite, 10_000_000, 500),
    "node": (node, 1 << 24, 1 << 10),
    "map": (container("ordered_map", "-g"), 1 << 21, 200),
    "unordered_map": (container("unordered_map", "-g"), 1 << 22, 200),
    "map-stripped": (container("ordered_map", "-s"), 1 << 21, 200),
    "unordered_map-stripped": (container("unordered_map", "-s"), 1 << 22, 200),
}


def findings_of(whystall, make_command, count):
    with tempfile.TemporaryDirectory() as folder:
        command = make_command(count, Path(folder))
        if not shutil.which(command[0]):
            return None
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=folder) as target:
            try:
                target.stdout.readline()
                report = subprocess.run([whystall, "report", "-p", str(target.pid), "-d", SECONDS,
                                         "--format", "json"], stdout=subprocess.PIPE, check=True)
            finally:
                target.kill()
                Path(f"/tmp/perf-{target.pid}.map").unlink(missing_ok=True)
    return json.loads(report.stdout)["findings"]


def run(whystall, name):
    make_command, *counts = EXPERIMENTS[name]
    shares = []
    for count in counts:
        findings = findings_of(whystall, make_command, count)
        if findings is None:
            print(f"--- {name} is not installed")
            return True
        shares.append(sum(f["pct"] for f in findings if f["verdict"].endswith("-miss")))
        print(f"{name}, {count} items: {shares[-1]:.0f}% in misses")
        for finding in findings[:4]:
            print(f"  {finding['pct']:5.1f}% {finding['verdict']} {finding['level'] or ''}"
                  f" {finding['function'][:40]} [{(finding['culprit'] or {}).get('text')}]"
                  f" {finding['field'] or ''}", flush=True)
    holds = shares[0] >= 20 and shares[1] < 3
    print("ok" if holds else "BAD")
    return holds


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(not all([run(sys.argv[1], name) for name in sys.argv[2:] or EXPERIMENTS]))
