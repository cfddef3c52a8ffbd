"""`events`, `doctor` and the self-test, on whatever this machine has."""

import json
import unittest

from support.harness import Case


class Doctor(Case):
    def test_what_is_listed_as_available_is_and_the_rest_says_why(self):
        events = json.loads(self.whystall("events", "--format", "json").stdout)["events"]
        text = self.whystall("events").stdout
        self.assertEqual(events[0]["requested"], "cycles")
        for event in events:
            name = event["requested"]
            self.assertRegex(text, rf"\n{name} +{event['source'] or 'unavailable'} ")
            result = self.whystall("report", "--format", "json", "-e", name, "--", "true",
                                   status=0 if event["available"] else 1)
            if event["available"]:
                self.assertEqual(json.loads(result.stdout)["event"],
                                 {key: event[key] for key in ("requested", "name", "source")})
            else:
                self.assertIn(event["note"], result.stderr)

    def test_limits_fit_the_screen(self):
        target = self.start("sleep", 1000, ready=False)
        text = self.whystall("doctor", target.pid).stdout
        self.assertRegex(text, rf"ok +Process {target.pid} ")
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        self.assertRegex(self.whystall("doctor", 2**31 - 1, status=1).stdout, "BLOCKED +Process")

    def test_an_ordinary_user_is_told_the_commands(self):
        text = self.whystall("doctor", **self.ordinary_user()).stdout
        self.assertRegex(text, r"ok +Your processes")
        if "limited  Every process" in text:
            self.assertIn(" sudo sysctl kernel.perf_event_paranoid=0\n", text)
        self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_the_self_test_finds_the_known_instructions(self):
        text = self.whystall("doctor", "--self-test").stdout
        self.assertRegex(text, r"ok +cpu-clock +\d+% in the loop")
        self.assertRegex(text, r"ok +page-faults +.*% on the store")


if __name__ == "__main__":
    unittest.main()
