"""Wrong input gets one error with its remedy, and the right exit status."""

import json
import os
import shutil
import signal
import subprocess
import unittest

from support.harness import WHYSTALL, WORKLOADS, Case, wait_for


class Usage(Case):
    def refused(self, arguments, status, *parts):
        result = self.whystall(*arguments.split(), status=status, stdin=subprocess.DEVNULL)
        self.assertEqual(result.stdout, "")
        self.assertEqual(result.stderr.count("whystall: "), 1, result.stderr)
        self.assertGreater(len(result.stderr.splitlines()), 1, "no remedy")
        for part in parts:
            self.assertIn(part, result.stderr)

    def configure(self, contents):
        folder = self.folder / "config/whystall"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.ini").write_bytes(contents)

    def test_help_fits_the_screen_and_knows_the_command(self):
        self.configure(b"nonsense")
        overall = self.whystall("--help").stdout
        self.assertLessEqual(max(map(len, overall.splitlines())), 80)
        self.assertIn("--fail-above", overall)
        self.assertNotIn("--fail-above", self.whystall("record", "--help").stdout)
        self.assertRegex(self.whystall("--version").stdout, r"^whystall \d+\.\d+\.\d+\n$")

    def test_wrong_usage(self):
        for arguments, part in {
            "--frobnicate": "no option --frobnicate", "report -Z": "no option -Z",
            "report -p": "-p needs a value", "report -p 12x": '"12x"', "report": "needs a target",
            "report -d 0 -- true": "above zero", "report -F -3 -- true": "whole number",
            "report -F 9 -c 9 -- true": "both", "report --format xml x": "json",
            "report --syntax arm x": "att or intel", "report --call-graph lbr x": "dwarf",
            "report --source-map a x": "OLD=NEW", "report --source-dir /no/such x": "/no/such",
            "record --format json -- true": "no meaning for record", "report --": "No command",
            "report -p 1 -- true": "More than one", "report sleep 1": "put -- before",
            "diff one": "two files", "open": "a file", "events extra": '"extra"',
            "diff a b --format pprof": "text or json", "report -e l1_mis -- true": "l1_miss",
            "--theme neon -- true": "neon",
        }.items():
            with self.subTest(arguments):
                self.refused(arguments, 2, part)

    def test_failures(self):
        (self.folder / "notes.txt").write_text("These are not samples.\n")
        shutil.copy("/bin/true", self.folder / "tool")
        for arguments, part in {
            "report 2147483647": "2147483647", "report no-such-name": "no process or file",
            "report notes.txt": "notes.txt", "report tool": "whystall report -- ./tool",
            "report -- /no/such": "/no/such", "report -o /no/such/out -- true": "/no/such/out",
            "record -o /no/such/out -- true": "/no/such/out",
        }.items():
            with self.subTest(arguments):
                self.refused(arguments, 1, part)

    def test_a_wrong_configuration_line_is_named(self):
        for contents, part in {b"syntax = intel\ncolour = red\n": '"colour"',
                               b"\nfrequency = often\n": '"often"',
                               b"# fine\njust words\nmouse = maybe\n": "KEY = VALUE",
                               b"[colours]\nsyntax = att\n": "[colours]",
                               b"\nevent = l9_miss\n": "l9_miss"}.items():
            with self.subTest(contents):
                self.configure(contents)
                self.refused("report -- true", 2, "config.ini, line 2", part)

    def test_the_configuration_sets_defaults_as_people_type_it(self):
        self.configure(b'\xef\xbb\xbf# mine\rEvent = "l1_miss" # why\r\n  syntax: Intel\r\n')
        target = self.start(self.build(WORKLOADS / "hash_mix.c"))
        self.assertEqual(self.report("--", "true")["event"]["requested"], "l1_miss")
        for flags, is_att in (((), False), (("--syntax", "att"), True)):
            hottest = self.profile(target, "-e", "cycles", *flags, samples=50)["functions"][0]
            self.assertEqual(any("%" in row["text"] for row in hottest["instructions"]), is_att)

    def test_a_name_finds_one_process_and_lists_several(self):
        program = self.build(WORKLOADS / "hash_mix.c", name=f"spin{os.getpid()}")
        first = self.start(program)
        wait_for(lambda: self.report(program.name, "-d", 0.3)["samples"])
        second = self.start(program)
        self.refused(f"report {program.name}", 2, str(first.pid), str(second.pid))

    def test_a_launched_command_stays_out_of_the_data_and_the_status(self):
        result = self.whystall("report", "--format", "json", "--", "sh", "-c", "echo hi; exit 7")
        self.assertEqual(json.loads(result.stdout)["schema"], 1)
        self.assertIn("hi\n", result.stderr)
        self.assertIn("status 7", result.stderr)

    def test_an_interrupt_writes_what_there_is(self):
        program = self.build(WORKLOADS / "hash_mix.c")
        run = self.start(WHYSTALL, "report", "--format", "json", "-o", "out.json", "--", program)
        run.send_signal(signal.SIGINT)
        self.assertEqual(run.wait(), 0)
        self.assertEqual(json.loads((self.folder / "out.json").read_text())["schema"], 1)
        self.assertIn("ns_per_iteration", run.stdout.read(), "the command got no SIGTERM")

    def test_a_report_destroys_no_file(self):
        self.whystall("record", "--", "true")
        self.refused("report whystall.rec -o whystall.rec", 2, "would replace")
        (self.folder / "kept").write_text("old")
        self.refused("report -o kept 2147483647", 1)
        self.assertEqual((self.folder / "kept").read_text(), "old")
        (self.folder / "link").symlink_to("kept")
        self.refused("report -o link 2147483647", 1)
        self.assertEqual((self.folder / "kept").read_text(), "old")
        self.whystall("report", "whystall.rec", "--format", "json", "-o", "link")
        self.assertEqual(json.loads((self.folder / "kept").read_text())["schema"], 1)
        self.assertEqual(list(self.folder.glob("*.partial")), [])
        self.refused("report whystall.rec -o /dev/full", 1, "No space")


if __name__ == "__main__":
    unittest.main()
