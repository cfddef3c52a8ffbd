"""What the tests of symbols share: programs that loop in one known function."""

import platform
import re
import subprocess

from support.harness import TESTS, Case, wait_for, words

PROGRAMS = TESTS / "binary/programs"
SPIN, MAIN = PROGRAMS / "spin.c", PROGRAMS / "main.c"
HOT_LINES = {number for number, line in enumerate(SPIN.read_text().splitlines(), 1)
             if "// HOT" in line}


def sampled(function):
    return [instruction for instruction in function["instructions"] if instruction["samples"]]


def code_of(function):
    """Its instructions without the addresses, which a linker chooses."""
    return [re.sub(r" (0x)?[0-9a-f]{3,}( <.*>)?$", "", instruction["text"])
            for instruction in function["instructions"]]


def holds_constant(function, constant):
    """AArch64 builds a constant sixteen bits at a time."""
    wanted = constant if platform.machine() == "x86_64" else constant & 0xffff
    return any(f"0x{wanted:x}" in each["text"] for each in function["instructions"])


def by_name(report):
    return {function["name"]: function for function in reversed(report["functions"])}


class SpinnerCase(Case):
    def run_tool(self, *command, **options):
        self.need(command[0])
        return subprocess.run(words(command), check=True, cwd=self.folder, text=True,
                              stdout=subprocess.PIPE, **options).stdout

    def spinner(self, *flags, name="spinner"):
        return self.build(SPIN, MAIN, *flags, name=name)

    def library(self, *flags, name="libspin.so"):
        return self.build(SPIN, "-shared", "-fPIC", *flags, name=name)

    def library_user(self, *flags):
        return self.build(MAIN, "-L.", "-lspin", f"-Wl,-rpath,{self.folder}", *flags, name="user")

    def build_id(self, program):
        return re.search(r"Build ID: (\w+)", self.run_tool("readelf", "-n", program))[1]

    def split(self, program, debug):
        """Move a program's symbols and debug information to a file of their own."""
        debug.parent.mkdir(parents=True, exist_ok=True)
        self.run_tool("objcopy", "--only-keep-debug", program, debug)
        self.run_tool("strip", program)
        return debug

    def glance(self, pid, *arguments, samples=100, **options):
        """A short report, made longer only on a busy machine."""
        for seconds in (0.1, 0.5, 2, 8, 30):
            report = self.report("-p", pid, "-F", 4999, "-d", seconds, *arguments, **options)
            if report["samples"] >= samples:
                return report
        self.fail(f"only {report['samples']} samples")

    def text_with(self, part, pid, *arguments):
        """A text report, taken again until the target has had the CPU for `part` to show."""
        return wait_for(lambda: part in (text := self.whystall(
            "report", "-p", pid, "-d", 0.2, *arguments).stdout) and text)

    def look_at(self, *command, arguments=(), samples=100):
        process = self.start(*command)
        report = self.glance(process.pid, *arguments, samples=samples)
        process.kill()
        process.wait()
        return report

    def assert_spins(self, report, lines=True, name="spin", factor=0x1234567):
        function = report["functions"][0]
        self.assertRegex(function["name"], f"^{name}$", report["notes"])
        self.assertTrue(holds_constant(function, factor), function["instructions"])
        hottest = max(function["instructions"], key=lambda instruction: instruction["samples"])
        self.assertIn(hottest["line"], HOT_LINES if lines else {None}, report["notes"])
        return function

    def assert_note(self, report, *parts):
        self.assertTrue(any(all(part in note for part in parts) for note in report["notes"]),
                        report["notes"])
