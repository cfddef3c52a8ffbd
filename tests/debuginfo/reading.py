"""Asks whystall's DWARF reader and llvm-symbolizer about the same addresses."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from support.harness import Case, tool, words

PROGRAMS = Path(__file__).resolve().parent / "programs"
# In DWARF 5 directory 0 is the unit's own. If that is relative, LLVM 14 joins it to itself.
DOUBLED = re.compile(r"^([^/].*/)\1")


def ask(command, addresses, **options):
    result = subprocess.run(words(command), input="".join(f"{at:#x}\n" for at in addresses),
                            stdout=subprocess.PIPE, check=True, text=True, **options)
    return [json.loads(line) for line in result.stdout.splitlines()]


def functions_of(path):
    """The address range of each function symbol, by name."""
    listing = subprocess.run(["nm", "-S", "--defined-only", path], capture_output=True, check=True,
                             text=True).stdout
    rows = (line.split(maxsplit=3) for line in listing.splitlines())
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tTWi"}


def lines_of(chain):
    """A chain's files and lines, without the differences that name the same place."""
    return [(os.path.normpath(file), line) if file and line else None for _, file, line in chain]


class DebugCase(Case):
    def command(self, *command, **options):
        self.need(command[0])
        return subprocess.run(words(command), check=True, capture_output=True, text=True,
                              **{"cwd": self.folder, "env": self.environment, **options}).stdout

    def read(self, mode, program, addresses, *arguments, **options):
        return ask([tool("read_debug"), mode, program, *arguments], addresses,
                   **{"cwd": "/", "env": self.environment, **options})

    def function(self, mode, program, name, *arguments, **options):
        """All that is known of the function whose symbol holds `name`."""
        start = min(code.start for symbol, code in functions_of(program).items() if name in symbol)
        return self.read(mode, program, [start], *arguments, **options)[0]

    def llvm_chains(self, program, addresses):
        self.need("llvm-symbolizer")
        answers = ask(["llvm-symbolizer", "--output-style=JSON", "--functions=short",
                       f"--obj={program}"], addresses, env=self.environment)
        return [[(frame["FunctionName"], DOUBLED.sub(r"\1", frame["FileName"]), frame["Line"])
                 for frame in answer["Symbol"]] for answer in answers]

    def assert_same_chains(self, addresses, ours, theirs):
        self.assertEqual(len(ours), len(addresses))
        for address, our, their in zip(addresses, ours, theirs):
            self.assertEqual(lines_of(our), lines_of(their), hex(address))

    def build_orders(self, *flags, compiler="gcc", name="orders"):
        """Build a copy of the C program, whose sources are in `self.folder / "src"`."""
        self.need(compiler)
        if not (self.folder / "src").exists():
            shutil.copytree(PROGRAMS, self.folder / "src")
        return self.build("src/orders.c", "src/prices.c", *flags, compiler=compiler, name=name)

    def build_rust(self, *flags):
        self.need("rustc")
        self.command("rustc", "-g", PROGRAMS / "stock.rs", *flags)
        return self.folder / "stock"

    def build_go(self, *flags, name="tally"):
        self.environment["GOCACHE"] = str(self.folder / "go-cache")
        self.command("go", "build", "-o", name, *flags, PROGRAMS / "tally.go")
        return self.folder / name


def code_of(program, *names):
    """Every address of the functions whose symbols hold one of the names."""
    return sorted(address for symbol, code in functions_of(program).items()
                  if any(name in symbol for name in names) for address in code)


def line_with(file, text):
    lines = (PROGRAMS / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)
