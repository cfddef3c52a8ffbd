"""Debug information gives the same answers wherever it is kept, and does no harm when damaged."""

import itertools
import json
import random
import re
import shutil
import subprocess
import unittest

from debuginfo.reading import PROGRAMS, DebugCase, code_of, functions_of
from support.harness import tool


def spelled_out(function):
    """The places of a function, without the indices that depend on the order of entries."""
    def spell(index, depth=3):
        if index is None or not depth:
            return None
        type = function["types"][index]
        return [type["kind"], type["name"], type["size"], spell(type["target"], depth - 1),
                [[member["name"], member["offset"]] for member in type["members"]]]
    return sorted(json.dumps({**place, "type": spell(place["type"])})
                  for place in function["places"])


class Packaged(DebugCase):
    def plain(self, *flags, compiler="gcc"):
        program = self.build_orders(*flags, compiler=compiler)
        self.addresses = code_of(program, "total_cost", "discount", "main")
        self.entry = functions_of(program)["total_cost"].start
        self.expected = self.answers(program)
        self.assertIn("unit_price", str(self.expected["chains"]))
        self.assertIn("quantity", str(self.expected["places"]))
        return program

    def answers(self, program, *arguments):
        function = self.read("types", program, [self.entry], *arguments)[0]
        return {"missing": function["missing"], "places": spelled_out(function),
                "chains": self.read("chains", program, self.addresses, *arguments)}

    def assert_as_plain(self, program, *arguments):
        self.assertEqual(self.answers(program, *arguments), self.expected)

    def assert_only_lines(self, program, *remedies):
        answers = self.answers(program)
        self.assertEqual([chain[0][1:] for chain in answers["chains"]],
                         [chain[0][1:] for chain in self.expected["chains"]])
        for remedy in remedies:
            self.assertIn(remedy, answers["missing"])


class Places(Packaged):
    def test_compressed_sections(self):
        program = self.plain()
        for method in ("zlib", "zlib-gnu", "zstd"):
            with self.subTest(method):
                self.command("objcopy", f"--compress-debug-sections={method}", program, "small")
                self.assert_as_plain(self.folder / "small")

    def test_debuglink(self):
        program = self.plain("-Wl,--build-id=none")
        self.command("objcopy", "--only-keep-debug", program, "kept.dbg")
        self.command("objcopy", "--strip-all", "--add-gnu-debuglink=kept.dbg", program)
        self.assert_as_plain(program)

    def test_build_id_directory(self):
        program = self.plain("-Wl,--build-id=0x0123456789abcdef")
        (self.folder / "debug/.build-id/01").mkdir(parents=True)
        self.command("objcopy", "--only-keep-debug", "--compress-debug-sections", program,
                     "debug/.build-id/01/23456789abcdef.debug")
        self.command("strip", program)
        self.assert_as_plain(program, "--debug-dir", self.folder / "debug")
        self.assertIn("--debug-dir", self.answers(program)["missing"])

    def test_dwz(self):
        for flags in ([], ["-m", "common.debug"], ["-5", "-m", "common.debug"]):
            with self.subTest(flags):
                program = self.plain()
                self.command("dwz", *flags, program, self.build_orders("-O3", name="other"))
                self.assert_as_plain(program)

    def test_missing_dwz_file(self):
        program = self.plain()
        self.command("dwz", "-m", "common.debug", program, self.build_orders("-O3", name="other"))
        (self.folder / "common.debug").unlink()
        self.assert_only_lines(program, "common.debug", "--debug-dir")

    def test_type_units(self):
        for compiler, version in itertools.product(("g++", "clang++"), "45"):
            with self.subTest(compiler=compiler, version=version):
                self.need(compiler)
                plain, *others = (
                    spelled_out(self.function("types", self.build(
                        PROGRAMS / "shapes.cpp", f"-gdwarf-{version}", *flags, compiler=compiler),
                        "sum_areas"))
                    for flags in ([], ["-fdebug-types-section"]))
                self.assertIn("next", str(plain))
                self.assertEqual(others, [plain])

    def split(self, *flags, compiler="gcc"):
        for stale in self.folder.glob("*.dw[op]"):
            stale.unlink()
        self.plain(*flags, compiler=compiler)
        return self.build_orders("-gsplit-dwarf", *flags, compiler=compiler)

    def test_split_dwarf_and_its_package(self):
        for compiler, version in itertools.product(("gcc", "clang"), "45"):
            with self.subTest(compiler=compiler, version=version):
                program = self.split(f"-gdwarf-{version}", compiler=compiler)
                self.assert_as_plain(program)
                # Neither packager here reads gcc's split DWARF 5.
                if (compiler, version) == ("gcc", "5"):
                    continue
                parts = list(self.folder.glob("*.dwo"))
                self.command("dwp" if compiler == "gcc" else "llvm-dwp", *parts, "-o", "orders.dwp")
                for part in parts:
                    part.unlink()
                self.assert_as_plain(program)

    def test_split_files_that_moved_or_are_stale(self):
        program = self.split()
        (self.folder / "kept").mkdir()
        for part in self.folder.glob("*.dwo"):
            shutil.move(part, self.folder / "kept")
        self.assert_only_lines(program, "orders.dwo", "--debug-dir")
        self.assert_as_plain(program, "--debug-dir", self.folder / "kept")
        shutil.copy(program, self.folder / "first")
        self.build_orders("-gsplit-dwarf", "-O0")
        self.assert_only_lines(self.folder / "first", "orders.dwo")

    def test_a_unit_without_debug_information(self):
        self.command("gcc", "-c", PROGRAMS / "prices.c")
        function = self.function("lines", self.build(PROGRAMS / "orders.c", "prices.o"), "discount")
        self.assertEqual(function["rows"], [])
        self.assertIn("-g", function["missing"])


class Damage(Packaged):
    def sections(self, program):
        """The file offsets of each DWARF section."""
        found = re.findall(r"\.debug_(\w+)\S* +\w+ +\w+ (\w+) (\w+)",
                           self.command("readelf", "-SW", program))
        return {name: range(int(start, 16), int(start, 16) + int(size, 16))
                for name, start, size in found}

    def test_random_bytes_leave_the_function_and_sound_indices(self):
        chance = random.Random(1)
        for compiler, flag in (("gcc", "-gdwarf-4"), ("gcc", "-gz"), ("clang", "-gdwarf-5")):
            program = self.plain(flag, compiler=compiler)
            sound, sections = program.read_bytes(), list(self.sections(program).values())
            for _ in range(40):
                damaged = bytearray(sound)
                for offset in chance.choices(chance.choice(sections), k=chance.choice((1, 4, 20))):
                    damaged[offset] = chance.choice((0, 0xff, chance.randrange(256)))
                program.write_bytes(damaged)
                function = self.read("types", program, [self.entry])[0]
                self.assertEqual(function["scopes"][0]["name"], "total_cost")
                addresses = [row["address"] for row in function["rows"]]
                self.assertEqual(addresses, sorted(set(addresses)))

    def test_a_ruined_section_is_called_damaged(self):
        for flag, name in itertools.product(("-g", "-gz"), ("info", "abbrev", "line")):
            with self.subTest(flag=flag, section=name):
                program = self.plain(flag)
                damaged, section = bytearray(program.read_bytes()), self.sections(program)[name]
                damaged[section.start:section.stop] = b"\xee" * len(section)
                program.write_bytes(damaged)
                self.assertIn("orders is damaged", self.answers(program)["missing"])

    def test_a_file_truncated_while_it_is_open(self):
        program = self.plain()
        self.command("objcopy", "--only-keep-debug", program, "kept.dbg")
        self.command("objcopy", "--strip-debug", "--add-gnu-debuglink=kept.dbg", program)
        reader = self.start(tool("read_debug"), "types", program, ready=False,
                            stdin=subprocess.PIPE)
        for name in ("_start", "total_cost"):
            print(hex(functions_of(program)[name].start), file=reader.stdin, flush=True)
            answer = json.loads(reader.stdout.readline())
            (self.folder / "kept.dbg").write_bytes(b"")
        self.assertEqual(answer["scopes"][0]["name"], "total_cost")
        self.assertIn("changed while", answer["missing"])


if __name__ == "__main__":
    unittest.main()
