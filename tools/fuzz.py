#!/usr/bin/env python3
"""Runs one fuzz target of tests/fuzz from its seeds and from every input that once made it fail.

usage: fuzz.py PROGRAM [LIBFUZZER_FLAG...]        as in: fuzz.py build-test/tests/fuzz/yaml_fuzz -max_total_time=600

A failing input is left beside PROGRAM. Once the fault is mended, keep it in tests/fuzz/findings/NAME/.
"""

from __future__ import annotations

import base64
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from berth_process import SANITIZER_SETTINGS

TESTS = Path(__file__).resolve().parents[1] / "tests"
# A query with extensions, and an answer whose names point back.
DNS_MESSAGES = [
    "0001 0100 0001 0000 0000 0001 0161 0162 00 0001 0001 00 0029 1000 00000000 0000",
    "0001 8180 0001 0002 0000 0000 0161 00 0001 0001 c00c 0005 0001 00000005 0004 0162c00c"
    "c01f 0001 0001 00000005 0004 0a000001",
]


def recorded(name: str, field: str) -> list[object]:
    return [json.loads(line)[field] for line in (TESTS / "data" / name).read_text().splitlines()]


def seeds(target: str) -> Iterator[bytes]:
    yield from (text.encode() for text in json.loads((TESTS / "fuzz/seeds.json").read_text()).get(target, []))
    yield from (path.read_bytes() for path in sorted(TESTS.glob(f"fuzz/findings/{target}/*")))
    if target == "yaml":
        yield from (path.read_bytes() for path in sorted(TESTS.glob("data/reports/*.yaml")))
    elif target == "json":
        yield from (json.dumps(obj).encode() for obj in recorded("admission.jsonl", "object"))
    elif target == "dns":
        yield from map(bytes.fromhex, DNS_MESSAGES)
    elif target == "protobuf":
        yield from (base64.b64decode(str(body)) for body in recorded("protobuf.jsonl", "protobuf"))


def main(program: str, *flags: str) -> int:
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds(Path(program).name.removesuffix("_fuzz"))):
            Path(corpus, f"seed-{number}").write_bytes(seed)
        usual = [
            "-max_len=4096",
            "-timeout=120",
            "-verbosity=0",
            "-print_final_stats=1",
            f"-artifact_prefix={program}-",
        ]
        return subprocess.run([program, *usual, *flags, corpus], env=os.environ | SANITIZER_SETTINGS).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
