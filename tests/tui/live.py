"""Runs whystall in a terminal, under a script that tells how it ended and what it left behind."""

import re
import shutil
import subprocess
import time
from pathlib import Path

from support.harness import TESTS, WHYSTALL, Case, wait_for

WRAPPER = """trap : INT
modes=$(stty -g)
sh -c 'echo $$ > pid; exec env "$@"' sh "$@"
status=$?
[ "$modes" = "$(stty -g)" ] && echo "ended with $status"
"""


def process_fields(pid):
    """The fields of /proc/PID/stat from the state on, or those of a zombie if it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    except (FileNotFoundError, ProcessLookupError):
        return ["Z"]


def row_with(screen, part):
    return next((row for row in screen.splitlines() if part in row), "")


def cursor_row(screen):
    return row_with(screen, "▌")


class LiveCase(Case):
    def start_phases(self):
        program = self.build(TESTS / "tui/programs/phases.c", "-pthread")
        return self.start(program, stdin=subprocess.PIPE)

    def advance(self, target):
        target.stdin.write("\n")
        target.stdin.flush()

    def open(self, *arguments, variables=(), size=(80, 24), user=None):
        """`user` is from ordinary_user()."""
        program = [WHYSTALL]
        if user:
            self.need("setpriv")
            program = ["setpriv", f"--reuid={user['user']}", f"--regid={user['group']}",
                       "--clear-groups", shutil.copy(WHYSTALL, self.folder)]
        terminal = self.terminal(*size)
        (self.folder / "wrapper").write_text(WRAPPER)
        terminal.run("sh", "wrapper", *variables, *program, *arguments)
        return terminal

    def profiler_pid(self):
        return int((self.folder / "pid").read_text())

    def select(self, terminal, name):
        terminal.expect(name)
        terminal.press("/", name, "Enter")
        terminal.wait_until(lambda screen: name in cursor_row(screen) and "Filter:" not in screen)

    def assert_screen_restored(self, terminal):
        flags = "#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{keypad_cursor_flag}"
        wait_for(lambda: terminal.tmux("display", "-p", flags) == "0 1 0 0\n", terminal.screen)

    def assert_ended(self, terminal, status=0):
        screen = terminal.wait_until(lambda screen: re.search(r"ended with \d+\n", screen))
        self.assertIn(f"ended with {status}\n", screen)
        self.assert_screen_restored(terminal)
        return screen

    def assert_goes_idle(self):
        """A busy machine can only make this pass sooner, and a thread that spins fails it."""
        def ticks():
            return sum(map(int, process_fields(self.profiler_pid())[11:13]))

        def is_quiet():
            before = ticks()
            time.sleep(0.5)
            return ticks() - before <= 1

        wait_for(is_quiet)
