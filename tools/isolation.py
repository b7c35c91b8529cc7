#!/usr/bin/env python3
"""Runs a command in namespaces and cgroups of its own, so that it can make bridges, mounts and containers.

usage: isolation.py COMMAND...

Inside, only loopback is up, and /run, /var/lib, /var/log and $TMPDIR are empty and in memory. When the command ends,
so does all that it has started or made. This takes root.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

MARK = "BERTH_ISOLATED"
CGROUPS = Path("/sys/fs/cgroup")
# The kubelet sets these for the whole machine, unless it finds them so.
SYSCTLS = {"vm/overcommit_memory": "1", "kernel/panic": "10", "kernel/panic_on_oops": "1"}


def is_possible() -> bool:
    return MARK in os.environ or (os.geteuid() == 0 and subprocess.run(["unshare", "-nm", "true"]).returncode == 0)


def isolate() -> bool:
    """Starts this program again in isolation, unless it is there already. False where that cannot be done."""
    if MARK not in os.environ and is_possible():
        os.execv(sys.executable, [sys.executable, "-B", __file__, sys.executable, *sys.orig_argv[1:]])
    return MARK in os.environ


def run(*argv: str | Path) -> None:
    subprocess.run(argv, check=True)


def hierarchies() -> list[tuple[Path, str, str]]:
    """The mount point, type and options of each."""
    rows = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    return [(Path(row[1]), row[2], row[3]) for row in rows if row[2] in ("cgroup", "cgroup2")]


def make_cgroups() -> list[Path]:
    name = f"berth-test-{uuid.uuid4().hex[:8]}"
    groups = [root / name for root, _, _ in hierarchies()]
    for group in groups:
        group.mkdir()
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if (group / setting).exists() and (group.parent / setting).exists():
                (group / setting).write_text((group.parent / setting).read_text())
        if (group / "cpu.shares").exists():  # Else all of its processes together would count as one.
            (group / "cpu.shares").write_text("4096")
    return groups


def remove_cgroup(group: Path) -> None:
    deadline = time.monotonic() + 60
    while group.exists() and time.monotonic() < deadline:  # One is busy until its last process has been torn down.
        for folder, _, _ in os.walk(group, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        time.sleep(0.01 if group.exists() else 0)


def mount_own_cgroups() -> None:
    mounted = hierarchies()
    run("umount", "--recursive", CGROUPS)
    if mounted[0][0] != CGROUPS:
        run("mount", "-t", "tmpfs", "tmpfs", CGROUPS)
    for point, kind, options in mounted:
        point.mkdir(exist_ok=True)
        run("mount", "-t", kind, "-o", options, kind, point)
    if mounted[0][0] == CGROUPS:  # In cgroup v2, a group that hands out controllers may hold no process.
        (CGROUPS / "init").mkdir()
        (CGROUPS / "init/cgroup.procs").write_text("0")
        controllers = (CGROUPS / "cgroup.controllers").read_text().split()
        (CGROUPS / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def furnish() -> None:
    for folder in ("/run", "/var/lib", "/var/log"):
        run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    os.mkdir("/run/tmp")
    os.environ["TMPDIR"] = "/run/tmp"
    mount_own_cgroups()
    for name, value in SYSCTLS.items():
        stand_in = Path("/run", name.replace("/", "."))
        stand_in.write_text(value)
        if Path("/proc/sys", name).exists():
            run("mount", "--bind", stand_in, f"/proc/sys/{name}")
    run("mount", "--make-rshared", "/")
    run("ip", "link", "set", "lo", "up")


def act_as_init(command: list[str]) -> int:
    furnish()
    child = os.posix_spawnp(command[0], command, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
    while (ended := os.wait())[0] != child:
        pass
    return os.waitstatus_to_exitcode(ended[1])


def run_isolated(command: list[str]) -> int:
    groups = make_cgroups()

    def join_cgroups() -> None:
        for group in groups:
            (group / "cgroup.procs").write_text("0")

    unshare = ["unshare", "--net", "--mount", "--uts", "--ipc", "--cgroup", "--pid", "--mount-proc", "--kill-child"]
    argv = ["setpriv", "--pdeathsig=KILL", *unshare, sys.executable, "-B", __file__, *command]
    inside = subprocess.Popen(argv, env=os.environ | {MARK: "1"}, preexec_fn=join_cgroups)
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: inside.kill())
    status = inside.wait()
    for group in groups:
        remove_cgroup(group)
    return status


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(act_as_init(sys.argv[1:]) if os.getpid() == 1 and MARK in os.environ else run_isolated(sys.argv[1:]))
