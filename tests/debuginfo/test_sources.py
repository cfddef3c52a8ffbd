"""Finding source files, and what is kept of them."""

import os
import shutil
import unittest
from pathlib import Path

from debuginfo.reading import PROGRAMS, DebugCase, line_with

STATEMENT = line_with("orders.c", "total += cost")


class Sources(DebugCase):
    def files(self, program, *arguments, **options):
        function = self.function("source", program, "total_cost", *arguments, **options)
        self.missing = function["missing"]
        self.assertIn(STATEMENT, [row["line"] for row in function["rows"]])
        return {Path(file["path"]).name: {**file, "lines": dict(file["lines"])}
                for file in function["files"]}

    def assert_found(self, folder, program, *arguments, **options):
        files = self.files(program, *arguments, **options)
        self.assertIsNone(self.missing)
        for name in ("orders.c", "orders.h"):
            self.assertEqual((files[name]["status"], files[name]["local_path"]),
                             ("found", str(self.folder.resolve() / folder / name)))
        self.assertIn("total += cost", files["orders.c"]["lines"][STATEMENT])

    def assert_missing(self, program, *arguments, **options):
        file = self.files(program, *arguments, **options)["orders.c"]
        self.assertEqual((file["status"], file["local_path"], file["lines"]), ("missing", None, {}))
        self.assertRegex(self.missing, "orders.c.*--source-dir.*--source-map")

    def move_sources(self, name="far/away"):
        os.renames(self.folder / "src", self.folder / name)
        return self.folder / name

    def test_the_function_and_its_inlined_calls_are_kept_whole(self):
        program = self.build_orders()
        self.assert_found("src", program)
        files = self.files(program)
        first = line_with("orders.c", "long total_cost")
        lines = (PROGRAMS / "orders.c").read_text().splitlines()
        self.assertEqual(list(files["orders.c"]["lines"].values()),
                         lines[first - 1:lines.index("}", first) + 1])
        self.assertEqual(min(files["orders.h"]["lines"]), line_with("orders.h", "long unit_price"))

    def test_moved_source(self):
        program = self.build_orders()
        moved = self.move_sources()
        self.assert_missing(program)
        self.assert_found(moved, program, "--source-dir", moved)
        self.assert_found(moved, program, "--source-map", f"{self.folder}/src/={moved}")
        self.assert_missing(program, "--source-map", f"{self.folder}/sr={moved}")
        self.assert_found(moved, program, cwd=moved)

    def test_a_tree_that_moved_with_its_program(self):
        program = self.build_orders()
        self.move_sources("tree/src")
        os.renames(program, self.folder / "tree/build/bin/orders")
        self.assert_found("tree/src", self.folder / "tree/build/bin/orders")

    def test_prefix_maps(self):
        for compiler in ("gcc", "clang"):
            for prefix in (".", "/nowhere/built"):
                with self.subTest(compiler=compiler, prefix=prefix):
                    program = self.build_orders(f"-ffile-prefix-map={self.folder}={prefix}",
                                                compiler=compiler)
                    self.assert_found("src", program)
                    moved = self.move_sources("far/src")
                    self.assert_missing(program)
                    self.assert_found(moved, program, "--source-map", f"{prefix}={moved.parent}")
                    self.assert_found(moved, program, "--source-dir", moved.parent)
                    shutil.rmtree(moved)

    def test_a_namesake_nearby_is_refused(self):
        program = self.build_orders()
        self.move_sources()
        (self.folder / "orders.c").write_text("int other;\n" * 50)
        self.assert_missing(program)
        (self.folder / "orders.c").write_text("int other;\n")
        self.assert_missing(program, "--source-dir", self.folder)

    def test_a_file_with_no_function_is_found_with_its_neighbours(self):
        (self.folder / "steps").mkdir()
        (self.folder / "steps/triple.inc").write_text("count *= 3;\n")
        (self.folder / "table.c").write_text(
            'int main(int count, char **words) {\n#include "steps/triple.inc"\nreturn count; }\n')
        program = self.build("table.c", "-O0", f"-ffile-prefix-map={self.folder}=/nowhere")
        self.assertEqual(self.function("source", program, "main")["files"][1]["lines"],
                         [[1, "count *= 3;"]])
        shutil.move(self.folder / "steps/triple.inc", self.folder)
        self.assertEqual(self.function("source", program, "main")["files"][1]["status"], "missing")

    def test_edited_source(self):
        # Only clang records a checksum, which tells an edit from a touch.
        for compiler, when_touched in (("gcc", "edited"), ("clang", "found")):
            program, source = self.build_orders(compiler=compiler), self.folder / "src/orders.c"
            later = (program.stat().st_mtime + 10,) * 2
            os.utime(source, later)
            self.assertEqual(self.files(program)["orders.c"]["status"], when_touched)
            source.write_text("// Only this is left.\n")
            os.utime(source, later)
            files = self.files(program)
            self.assertEqual([files[name]["status"] for name in ("orders.c", "orders.h")],
                             ["edited", "found"])
            shutil.rmtree(source.parent)

    def test_any_bytes_keep_their_lines(self):
        lines = [b"int main(int count, char **words)", b"{", b"\tcount *= 3; // \xe6\xbc\xa2",
                 b"  count += **words; // caf\xe9", b"  // \x1b[2J\x07 \x0c",
                 b"  count ^= 5; // " + b"x" * 5000, b"  return count;", b"}"]
        for ending in (b"\n", b"\r\n", b"\r"):
            (self.folder / "odd.c").write_bytes(b"\xef\xbb\xbf" + ending.join(lines))
            function = self.function("source", self.build("odd.c", "-O0", "-no-pie"), "main")
            self.assertEqual(function["files"][0]["lines"],
                             [[n, line.decode("latin-1")] for n, line in enumerate(lines, 1)])
            self.assertIn(7, [row["line"] for row in function["rows"]])

    def test_only_regular_files_are_read(self):
        program = self.build_orders()
        source = self.folder / "src/orders.c"
        source.unlink()
        os.mkfifo(source)
        self.assert_missing(program, "--source-dir", source.parent)

    def test_a_path_cannot_climb_out_of_the_users_directory(self):
        program = self.build_orders(f"-ffile-prefix-map={self.folder}/src=/x/../../hidden",
                                    "-ffile-prefix-map=src=/x/../../hidden")
        self.move_sources("far/hidden")
        (self.folder / "far/given").mkdir()
        self.assert_missing(program, "--source-dir", self.folder / "far/given")
        self.assert_missing(program, "--source-map", f"/x={self.folder}/far/given")

    def test_root_reads_only_what_the_targets_owner_may(self):
        self.need_root()
        program = self.build_orders()
        target = self.start("sh", "-c", "echo; exec sleep 600", **self.ordinary_user())
        self.assert_found("src", program, "--pid", target.pid)
        (self.folder / "src/orders.c").chmod(0o600)
        self.assert_missing(program, "--pid", target.pid, cwd=self.folder)
        self.assert_found("src", program, "--pid", target.pid, "--source-dir", self.folder)


if __name__ == "__main__":
    unittest.main()
