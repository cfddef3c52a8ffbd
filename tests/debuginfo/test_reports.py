"""What a report makes of odd source text, and of one module's damaged debug information."""

import unittest

from debuginfo.reading import DebugCase

LOOP = b"""void %s(void)
{
\tfor (volatile long i = 0; i < 1000000; i++) // caf\xe9 \xe6\xbc\xa2 \x1b[2J\x07
\t\t;
}
"""
MAIN = b"""int puts(const char *), fflush(void *);
void in_library(void);
int main(void) { puts("ready"); fflush(0); for (;;) in_program(), in_library(); }
"""


class Reports(DebugCase):
    def test_a_damaged_library_leaves_the_program_its_source(self):
        (self.folder / "library.c").write_bytes(LOOP % b"in_library")
        (self.folder / "program.c").write_bytes(LOOP % b"in_program" + MAIN)
        (self.folder / "noise").write_bytes(b"\xee" * 300)
        library = self.build("library.c", "-shared", "-fPIC", name="library.so")
        self.command("objcopy", "--update-section", ".debug_info=noise", library)
        target = self.start(self.build("program.c", library, "-fno-inline"))
        (self.folder / "a/b").mkdir(parents=True)
        (self.folder / "program.c").rename(self.folder / "a/b/program.c")
        for seconds in (0.5, 2, 8, 30):
            self.whystall("record", "-p", target.pid, "-d", seconds, "--source-dir", "a/b")
            if self.report("whystall.rec")["samples"] >= 300:
                break

        def listing(name):
            return self.whystall("report", "-s", name, "whystall.rec", encoding="utf-8").stdout

        self.assertRegex(listing("in_program"), r"program\.c:3 +for .* café 漢 \^\[\[2J\^G")
        self.assertNotIn("\x1b", listing("in_program"))
        self.assertIn("library.so is damaged", " ".join(listing("in_library").split()))
        self.assertRegex(listing("in_library"), r"\bret\b")


if __name__ == "__main__":
    unittest.main()
