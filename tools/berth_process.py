"""Runs berth for the checks and the tests, so that a crash is never taken for an answer."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

Run = subprocess.CompletedProcess[str]

# The sanitizers end with status 1 by default, which berth uses for bad news.
SANITIZER_SETTINGS = {
    # UBSan traps with SIGILL. The last is for the leak check of gcc 12, which can crash on the thread-local storage of
    # a library loaded late.
    "ASAN_OPTIONS": "exitcode=99:handle_sigill=2:detect_odr_violation=0:intercept_tls_get_addr=0",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
    "G_SLICE": "always-malloc",  # GLib's slice allocator hides leaks.
    "G_DEBUG": "fatal-warnings",
}
HANG_SECONDS = 300
MOST_PROBLEMS_SHOWN = 60


class Crash(AssertionError):
    """berth ended with a status that it never chooses."""


def run_berth(
    berth: str,
    *args: str | Path,
    stdin: str | bytes = b"",
    env: Mapping[str, str] | None = None,
    cwd: str | Path | None = None,
) -> Run:
    """Returns a run that ended with status 0, 1 or 2. Its standard output must be UTF-8."""
    argv = [berth, *map(str, args)]
    run = subprocess.run(
        argv,
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        env={**os.environ, **SANITIZER_SETTINGS, **(env or {})},
        cwd=cwd,
        capture_output=True,
        timeout=HANG_SECONDS,
        check=False,
    )
    errors = run.stderr.decode(errors="replace")
    if run.returncode not in (0, 1, 2):
        raise Crash(f"{shlex.join(argv)} ended with status {run.returncode}:\n{errors[:6000]}")
    return subprocess.CompletedProcess(argv, run.returncode, run.stdout.decode(), errors)


def conclude(problems: list[str | None], claim: str) -> NoReturn:
    """Ends a check that has one entry for each case: None, or what was wrong."""
    wrong = [problem for problem in problems if problem]
    print(*wrong[:MOST_PROBLEMS_SHOWN], f"{len(problems) - len(wrong)} of {len(problems)} {claim}", sep="\n")
    raise SystemExit(bool(wrong) or not problems)
