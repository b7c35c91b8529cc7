#!/usr/bin/env python3
"""Runs clang-tidy on the C files under a folder.

usage: tidy.py BUILD_FOLDER SOURCE_FOLDER

Most of clang-tidy's time for a file goes into GLib's headers. So neighbours are first checked as one text, in which
the private names that two of them share are numbered. Only a finding in a file alone counts, so each file in which
that text has one is checked again. Where the text does not compile, the batch is halved.
"""

from __future__ import annotations

import json
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

# What a file declares at its top level. A name that these miss only costs a second check.
DECLARATIONS = [
    r"^static [^=(;{]*?(\w+)(?:\[\w*\])* *[=(;]",
    r"^(?:#define |TEST\(|\} )(\w+)",
    r"^(?:typedef )?(?:struct|union|enum) (\w+) \{",
    r"^typedef [^{\n]*?(\w+)(?:;|\([^)]*(?:\);|,$))",
]
MOST_IN_A_BATCH = 20
ENUMERATION = re.compile(r"^(?:typedef )?enum[^{;(]*\{(.*?)\}", re.MULTILINE | re.DOTALL)
FINDING = re.compile(r"^(.*):(\d+):\d+: (?:fatal )?error: (.*)", re.MULTILINE)
PRECOMPILED = re.compile(r" -Winvalid-pch.*cmake_pch\.h ")  # clang cannot read gcc's.


@dataclass
class Batch:
    flags: list[str]
    files: list[Path] = field(default_factory=list)


def declared_names(text: str) -> set[str]:
    names = {name for pattern in DECLARATIONS for name in re.findall(pattern, text, re.MULTILINE)}
    return names | {name for body in ENUMERATION.findall(text) for name in re.findall(r"\b[A-Z][A-Z_0-9]+\b", body)}


def flags_by_file(build: Path) -> dict[Path, list[str]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    words = {Path(entry["file"]): shlex.split(PRECOMPILED.sub(" ", entry["command"])) for entry in entries}
    return {file: command[1 : command.index("-o")] for file, command in words.items()}


def make_batches(files: list[Path], flags: dict[Path, list[str]]) -> list[Batch]:
    batches: list[Batch] = []
    for file in files:
        own = [*flags.get(file, []), f"-iquote{file.parent}"]
        if not batches or batches[-1].flags != own or len(batches[-1].files) == MOST_IN_A_BATCH:
            batches.append(Batch(own))
        batches[-1].files.append(file)
    return batches


def join(files: list[Path]) -> tuple[str, list[Path]]:
    """The text, and the file that each of its lines is from."""
    lines: list[str] = []
    origins: list[Path] = []
    taken = {"main"}
    for number, file in enumerate(files):
        text = file.read_text()
        names = declared_names(text) | {"main"}
        shared = re.compile(rf"(?<![\w.])(?<!->)({'|'.join(names & taken)})\b")
        taken |= names
        included = {line for line in lines if line.startswith("#include")}
        own = [line for line in text.splitlines() if line not in included]
        lines += [line if line.startswith("#include") else shared.sub(rf"\1_{number}", line) for line in own]
        origins += [file] * len(own)
    return "\n".join(lines) + "\n", origins


def suspects(batch: Batch) -> list[list[Path]]:
    """The parts of a batch that a check of the whole does not clear."""
    text, origins = join(batch.files)
    with tempfile.TemporaryDirectory() as scratch:
        # clang-tidy takes its checks from the folders above a file.
        first = batch.files[0]
        copy = Path(scratch, first.relative_to(first.anchor))
        copy.parent.mkdir(parents=True)
        for settings in (folder / ".clang-tidy" for folder in first.parents):
            if settings.exists():
                Path(scratch, settings.relative_to(first.anchor)).symlink_to(settings)
        copy.write_text(text)
        argv = ["clang-tidy", "--quiet", str(copy), "--", *batch.flags, "-Wno-missing-prototypes", "-Wno-shadow"]
        run = subprocess.run(argv, capture_output=True, text=True, errors="replace")
    if run.returncode == 0:
        return []
    findings = FINDING.findall(run.stdout)
    # After a fault that the compiler itself reports, the analyzer does not run.
    if findings and all(file == str(copy) and "[clang-diagnostic-" not in words for file, _, words in findings):
        return [[file] for file in sorted({origins[int(line) - 1] for _, line, _ in findings})]
    middle = len(batch.files) // 2
    return [batch.files[:middle], batch.files[middle:]]


def is_clean(batch: Batch) -> bool:
    if len(batch.files) == 1:
        return subprocess.run(["clang-tidy", "--quiet", *batch.files, "--", *batch.flags]).returncode == 0
    verdicts = [is_clean(Batch(batch.flags, part)) for part in suspects(batch)]
    return all(verdicts)


def main(build: str, folder: str) -> int:
    batches = make_batches(
        sorted(Path(folder).resolve().rglob("*.c"), key=lambda file: (file.parent, file)),
        flags_by_file(Path(build).resolve()),
    )
    verdicts = [is_clean(batch) for batch in batches]
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
