"""Runs a program on a pseudo-terminal, and times what appears on its screen."""

import ctypes
import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import time
from pathlib import Path

import pyte  # type: ignore

COLUMNS, ROWS = 160, 50


def process_tree(pid: int) -> list[int]:
    try:
        children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
                    for child in path.read_text().split()]
    except OSError:
        children = []
    return [pid, *(descendant for child in children for descendant in process_tree(child))]


def memory_of(pid: int, field: str) -> int:
    try:
        match = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return 0
    return int(match[1]) * 1024 if match else 0


def cpu_seconds(pid: int) -> float:
    """Of all its threads. The ticks of /proc/PID/stat are too coarse for a light process."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


class Console:
    def __init__(self, *command: object) -> None:
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        self.peak_bytes = 0
        self.backlog: list[tuple[float, bytes]] = []
        self.since = time.monotonic()
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
            os.execvpe(str(command[0]), [str(word) for word in command],
                       {**os.environ, "TERM": "linux", "LANG": "C.UTF-8"})

    def __enter__(self) -> "Console":
        return self

    def __exit__(self, *_: object) -> None:
        for pid in process_tree(self.pid):
            os.kill(pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.terminal)

    def text(self) -> str:
        return "\n".join(self.screen.display)

    def press(self, keys: str) -> None:
        while self.backlog:
            self.read(0)
        self.since = time.monotonic()
        os.write(self.terminal, keys.encode())
        # Emulating one painting takes long enough to make the next look late, so it waits.
        while (left := self.since + 0.2 - time.monotonic()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                self.backlog.append((time.monotonic(), os.read(self.terminal, 1 << 16)))

    def read(self, patience: float) -> float | None:
        """Take in what has been painted, and give the time at which it came."""
        if self.backlog:
            arrived, painting = self.backlog.pop(0)
            self.stream.feed(painting)
            return arrived
        ready = select.select([self.terminal], [], [], patience)[0]
        arrived = time.monotonic()
        if ready:
            self.stream.feed(os.read(self.terminal, 1 << 16))
        else:
            together = sum(memory_of(pid, "VmRSS") for pid in process_tree(self.pid))
            self.peak_bytes = max(self.peak_bytes, together, memory_of(self.pid, "VmHWM"))
        return arrived if ready else None

    def wait_for(self, pattern: str) -> float:
        """Seconds from the start or the last key until the screen matches."""
        arrived = time.monotonic()
        while not re.search(pattern, self.text()):
            while (painted := self.read(0.05)) is None:
                if time.monotonic() > self.since + 120:
                    raise TimeoutError(f"{pattern} did not appear in:\n{self.text()}")
            arrived = painted
            while not self.backlog and select.select([self.terminal], [], [], 0)[0]:
                self.read(0)
        return arrived - self.since

    def watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.read(0.25)
