"""Whatever the terminal is and however whystall ends, it is usable and is left as it was."""

import os
import re
import signal
import unittest

from live import LiveCase, cursor_row, process_fields
from support.harness import wait_for

LARGE_LOOP = r"[1-9]\d\.\d%.* spin_(first|second) "


class Terminals(LiveCase):
    def watch(self, *arguments, **options):
        """A view of a target that now sleeps, with its two loops in the first two rows."""
        target = self.start_phases()
        terminal = self.open(target.pid, *arguments, **options)
        terminal.wait_until(lambda screen: len(re.findall(LARGE_LOOP, screen)) == 2)
        self.advance(target)
        self.advance(target)
        return terminal

    def colors(self, terminal):
        capture = terminal.tmux("capture-pane", "-p", "-e")
        return set(re.findall(r"\x1b\[([34]8;5;\d+|[34][0-7])m", capture))

    def test_shrinks_and_grows_back(self):
        terminal = self.watch()
        terminal.resize(20, 5)
        terminal.expect("Too small")
        terminal.press("j", "Enter")
        self.assert_goes_idle()
        terminal.resize(80, 24)
        terminal.wait_until(lambda screen: "blamed" in screen and "Back" in screen.splitlines()[23])
        terminal.press("Q")
        self.assert_ended(terminal)

    def test_is_plain_on_a_vt100_in_the_c_locale(self):
        terminal = self.watch(variables=["TERM=vt100", "LANG=C"])
        terminal.press("Down", "Enter")
        screen = terminal.expect("while (atomic_load(&phase)")
        self.assertTrue(screen.isascii(), screen)
        self.assertEqual(screen.count("?"), screen.count("? Help"), screen)
        self.assertEqual(self.colors(terminal), set())
        terminal.press("q", "q")
        self.assert_ended(terminal)

    def test_has_no_colour_when_asked(self):
        terminal = self.watch(variables=["TERM=xterm-256color", "NO_COLOR=1"])
        self.assertEqual(self.colors(terminal), set())

    def test_follows_a_light_background(self):
        light_cursor, dark_cursor = "48;5;153", "48;5;237"
        terminal = self.watch(variables=["TERM=xterm-256color", "COLORFGBG=0;15"])
        self.assertIn(light_cursor, self.colors(terminal))
        terminal.type("\x1b]11;rgb:0000/0000/0000\x07")
        wait_for(lambda: dark_cursor in self.colors(terminal), terminal.screen)
        terminal.type("\x1b]11;rgb:ffff/ffff/ffff\x07")
        wait_for(lambda: light_cursor in self.colors(terminal), terminal.screen)
        self.assertIn("spin_", cursor_row(terminal.screen()))

    def test_uses_a_theme_from_the_configuration_folder(self):
        themes = self.folder / "config/whystall/themes"
        themes.mkdir(parents=True)
        (themes / "mine.ini").write_text("cursor = 16 on 201\n")
        terminal = self.watch("--theme", "mine", variables=["TERM=xterm-256color"])
        self.assertIn("48;5;201", self.colors(terminal))

    def test_suspends_and_resumes(self):
        terminal = self.watch()
        terminal.press("C-z")
        terminal.expect("Stopped")
        self.assert_screen_restored(terminal)
        wait_for(lambda: process_fields(self.profiler_pid())[0] == "T")
        terminal.run("fg")
        terminal.expect("spin_first")
        terminal.press("Down", "?")
        terminal.expect("Keys")
        terminal.press("C-c")
        self.assert_ended(terminal)

    def test_restores_the_terminal_on_a_signal(self):
        for number, status in ((signal.SIGTERM, 0), (signal.SIGUSR1, 128 + signal.SIGUSR1)):
            with self.subTest(number):
                terminal = self.watch()
                os.kill(self.profiler_pid(), number)
                self.assert_ended(terminal, status)

    def test_ends_on_a_hang_up(self):
        for wrapper in ([], ["sh", "-c", 'trap "" HUP; exec "$@"', "sh"]):
            with self.subTest(wrapper):
                self.watch(variables=wrapper).close()
                wait_for(lambda: process_fields(self.profiler_pid())[0] == "Z")

    def test_gives_one_reason_and_touches_nothing(self):
        (self.folder / "bad.ini").write_text("key = red\ncursor = \x1b[2J\n")
        cases = (
            (["--theme", "bad.ini"], [], 2, 'bad.ini, line 2: unknown colour or attribute "^[[2J"'),
            (["--theme", "solar"], [], 2, 'no theme called "solar"'),
            (["--theme", "./absent.ini"], [], 2, "Cannot read the theme ./absent.ini"),
            ([], ["TERM=dumb"], 1, "cannot move its cursor"),
            ([], ["TERM=no-such-terminal"], 1, "is unknown"),
        )
        for arguments, variables, status, reason in cases:
            with self.subTest(reason):
                terminal = self.open(*arguments, "--", "touch", "ran", variables=variables,
                                     size=(200, 24))
                self.assertEqual(self.assert_ended(terminal, status).count(reason), 1)
                self.assertFalse((self.folder / "ran").exists())


if __name__ == "__main__":
    unittest.main()
