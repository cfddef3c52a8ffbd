"""Threaded: the live view survives random keys, resizes and event switches.

`./dev soak` runs this for ten minutes under the sanitizers.
"""

import os
import random
import time
import unittest

from support.harness import WHYSTALL, Case, wait_for

SECONDS = float(os.environ.get("SOAK_SECONDS", 0))
LEAST_STEPS = 150
# All but those that quit or start an editor.
KEYS = ("Up Down Down Down j k PageUp PageDown Home End Enter Enter Enter Right Left Left Escape "
        "Escape s H Tab BTab n N t p p z + - w i c r T C b f d o a ?").split()
EVENTS = ("cycles", "l1_miss", "llc_miss", "page-faults", "cycles,page-faults", "nonsense")
CHURN = """
import json, subprocess, threading, zlib
def work():
    zlib.compress(json.dumps({str(i): [i] * 9 for i in range(9000)}).encode())
print("ready", flush=True)
while True:
    thread = threading.Thread(target=work)
    thread.start()
    subprocess.run(["sh", "-c", "true"])
    thread.join()
"""


class Soak(Case):
    def step(self, terminal, chance):
        kind = chance.random()
        if kind < 0.05:
            terminal.resize(chance.randint(12, 200), chance.randint(3, 60))
        elif kind < 0.12:
            terminal.press("Escape", "e")
            terminal.type(chance.choice(EVENTS))
            terminal.press("Enter")
        elif kind < 0.15:
            terminal.press("Escape", "/", chance.choice("aceo_"), "Enter")
        elif kind < 0.16:
            terminal.press("Escape", "S", "Enter")
        else:
            terminal.press(chance.choice(KEYS))

    def test_random_use_ends_cleanly(self):
        self.need("/usr/bin/python3")
        target = self.start("/usr/bin/python3", "-c", CHURN)
        terminal = self.terminal(120, 40)
        errors, status, pid = (self.folder / name for name in ("errors", "status", "pid"))
        terminal.run("sh", "-c", f"trap : INT; sh -c 'echo $$ > pid; exec {WHYSTALL} {target.pid}'"
                                 " 2> errors; echo $? > status")
        terminal.expect("_PyEval_EvalFrameDefault")
        chance, end, steps = random.Random(7), time.monotonic() + SECONDS, 0
        while (steps := steps + 1) <= LEAST_STEPS or time.monotonic() < end:
            self.step(terminal, chance)
            self.assertFalse(status.exists(), errors.read_text())
            time.sleep(chance.random() / 20)  # A typist's pace: nothing depends on it
        descriptors = os.listdir(f"/proc/{int(pid.read_text())}/fd")
        self.assertLess(len(descriptors), 200 + 40 * os.cpu_count())
        terminal.press("C-c")
        wait_for(lambda: status.exists() and status.read_text(), terminal.screen)
        self.assertEqual((errors.read_text(), status.read_text()), ("", "0\n"))
        self.assertIsNone(target.poll())


if __name__ == "__main__":
    unittest.main()
