"""What the end-to-end tests share. They run the program named by $BERTH, or build/berth."""

import json
import os
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
EXAMPLE = ROOT / "examples" / "zookeeper"
BERTH = str(Path(os.environ.get("BERTH", ROOT / "build" / "berth")).resolve())

sys.path.insert(0, str(ROOT / "tools"))

from berth_process import run_berth  # noqa: E402
from kube import find_program  # noqa: E402


def berth(*args, stdin=b"", env=None, cwd=ROOT):
    """Gives returncode, stdout and stderr. A crash or a sanitizer's report fails the test."""
    return run_berth(BERTH, *args, stdin=stdin, env=env, cwd=cwd)


def sampled(cases):
    """One in $BERTH_SAMPLE of them. Under the sanitizers a start of berth costs seven times as much."""
    return cases[:: int(os.environ.get("BERTH_SAMPLE", "1"))]


def needs(*programs):
    """Skips a test or a class when a program is neither in $KUBE_BIN nor on PATH."""
    missing = [name for name in programs if not find_program(name)]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}: see docs/testing.md")


needs_control_plane = needs("etcd", "openssl", "kube-apiserver", "kube-scheduler")


class TestCase(unittest.TestCase):
    maxDiff = None

    def folder(self):
        """An empty folder that lasts as long as the test."""
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def answer(self, *args, status=None, **options):
        """The JSON answer of a command, which must end with `status`: 0 or 1 unless told."""
        run = berth(*args, "-o", "json", **options)
        self.assertIn(run.returncode, (0, 1) if status is None else (status,), run.stderr)
        return json.loads(run.stdout)

    def assert_refused(self, run, *causes):
        """Status 2, no answer, and a message that matches each of the patterns."""
        self.assertEqual(run.returncode, 2, run.stderr or run.stdout[:1000])
        self.assertEqual(run.stdout, "")
        self.assertNotEqual(run.stderr.strip(), "")
        for cause in causes:
            self.assertRegex(run.stderr, cause)

    def assert_all_right(self, problems):
        """`problems` has an entry for each case, as the checks in tools/ give it: None, or what was wrong."""
        self.assertGreater(len(problems), 0)
        if wrong := [problem for problem in problems if problem]:
            self.fail("\n".join([f"{len(wrong)} of {len(problems)} cases are wrong:", *wrong[:40]]))
