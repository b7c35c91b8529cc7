#!/usr/bin/env python3
"""Checks that each folder of src/ includes only what it may, and that the rules do no I/O and read no clock.

usage: check_layers.py SRC
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A room may include itself, these, and whatever these may.
MAY_INCLUDE: dict[str, list[str]] = {
    "base": [],
    "doc": ["base"],
    "api": ["doc"],
    "registry": ["api"],
    "engine": ["api"],
    "control": ["api"],
    "plan": ["registry", "engine", "control"],
    "report": ["plan"],
    "net": ["base"],
    "client": ["net", "api"],
    "store": ["net"],
    "server": ["store", "registry"],
    "runner": ["client", "report"],
    "agent": ["client", "registry"],
    "fleet": ["client"],
    "cli": ["report", "server", "runner", "agent", "fleet"],
}
PURE_ROOMS = {"registry", "engine", "control", "plan"}
IMPURE_HEADER = re.compile(r"(unistd|fcntl|dirent|time|poll|netdb|signal|syslog|glib/gstdio)\.h|(sys|netinet|gio)/.*")
IMPURE_CALLS = """
    f?open(at)? fdopen freopen opendir popen read write f(read|write|gets|getc|scanf|flush) getline getchar scanf
    v?[fd]?printf f?puts f?putc putchar perror socket connect system getenv
    time clock clock_gettime gettimeofday timespec_get u?sleep nanosleep rand random getrandom
    g_print(f|err)? g_(message|info|debug|warning) g_file_\\w+ g_dir_\\w+ g_mapped_file_\\w+ g_spawn_\\w+ g_getenv
    g_get_(real|monotonic|current)_time g_date_time_new_now\\w* g_timer_\\w+ g_usleep g_random_\\w+ g_uuid_string_random
"""
IMPURE_USE = re.compile(rf"(?<![\w.])(?<!->)({'|'.join(IMPURE_CALLS.split())})\s*\(|\b(stdin|stdout|stderr)\b")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", re.DOTALL)


def reach(room: str) -> set[str]:
    return {room}.union(*map(reach, MAY_INCLUDE[room]))


def code_only(source: str) -> str:
    return COMMENT_OR_LITERAL.sub(lambda found: " " + "\n" * found[0].count("\n"), source)


def include_fault(room: str, bracket: str, header: str) -> str | None:
    target = header.split("/")[0]
    if ".." in header.split("/") or (bracket == '"' and "/" in header and target not in MAY_INCLUDE):
        return f"name {header} by its path from src/"
    if target in MAY_INCLUDE and target not in reach(room):
        return f"{room} may not include {header}"
    if room in PURE_ROOMS and IMPURE_HEADER.fullmatch(header):
        return f"{room} does no I/O and reads no clock, but includes {header}"
    return None


def faults_in(room: str, source: str) -> Iterator[tuple[int, str]]:
    if room not in MAY_INCLUDE:
        yield 1, f"{room} is not a room: give it a row in check_layers.py"
        return
    for number, (line, code) in enumerate(zip(source.split("\n"), code_only(source).split("\n"), strict=True), 1):
        if (include := INCLUDE.match(line)) and (fault := include_fault(room, include[1], include[2])):
            yield number, fault
        if room in PURE_ROOMS and (use := IMPURE_USE.search(code)):
            yield number, f"{room} does no I/O and reads no clock, but uses {use[0].rstrip(' (')}"


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    src = Path(sys.argv[1])
    paths = sorted(src.rglob("*.[ch]"))
    faults = [
        f"{path}:{number}: {fault}"
        for path in paths
        for number, fault in faults_in(path.relative_to(src).parts[0], path.read_text())
    ]
    print(*faults, f"{len(faults)} faults of layering in {len(paths)} files", sep="\n")
    raise SystemExit(bool(faults) or not paths)


if __name__ == "__main__":
    main()
