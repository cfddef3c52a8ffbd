"""Unwinds at every instruction: in prologues, PLT stubs, the lazy binder, the vDSO and handlers."""

import subprocess
import unittest

from support.harness import TESTS, Case, tool
from unwind.tour import check_tour

CANNOT_TRACE = 77
# lld and mold have no rules for the pushes that lead to the lazy binder: three in each of 2 calls.
UNDESCRIBED_STEPS = 6


class Steps(Case):
    def check(self, *flags, compiler="gcc", lost_steps=0):
        self.need(compiler)
        program = self.build(TESTS / "unwind/programs/tour.c", "-Wl,-z,lazy", *flags,
                             compiler=compiler)
        result = subprocess.run([tool("step_through"), program], env=self.environment, text=True,
                                capture_output=True)
        if result.returncode == CANNOT_TRACE:
            self.skipTest("ptrace is not permitted")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stdout, "_start;[^\t]*called_back;(_dl_runtime|ld-linux)[^\t]*;")
        check_tour(self, result.stdout, "-fno-omit-frame-pointer" in flags, lost_steps)

    def test_without_frame_pointers(self):
        self.check("-fomit-frame-pointer")

    def test_with_frame_pointers(self):
        self.check("-fno-omit-frame-pointer")

    def test_debug_frame_only(self):
        self.check("-fno-asynchronous-unwind-tables", "-gz", "-no-pie")

    def test_stubs_for_branch_tracking(self):
        self.check("-fcf-protection", "-Wl,-z,ibtplt")

    def test_clang_and_lld(self):
        self.need("ld.lld")
        self.check("-fuse-ld=lld", compiler="clang", lost_steps=UNDESCRIBED_STEPS)

    def test_mold(self):
        self.need("ld.mold")
        self.check("-fuse-ld=mold", lost_steps=UNDESCRIBED_STEPS)


if __name__ == "__main__":
    unittest.main()
