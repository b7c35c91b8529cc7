"""What berth has answered is on disk: through kill -9, a full disk and a disk that cannot sync."""

import contextlib
import http.client
import itertools
import os
import random
import subprocess
import threading
from pathlib import Path

from support import BERTH, TestCase, needs, sampled

from berth_cluster import BerthServer, mutual_tls
from kube import ApiError, Client, make, wait_for

MAPS = "/api/v1/namespaces/default/configmaps"
KILLS = sampled(range(200))


def revision_of(obj):
    return int(obj["metadata"]["resourceVersion"])


def stored_maps(server):
    with contextlib.closing(Client(server.port)) as api:
        listed = api.call("GET", MAPS)
    typed = {"apiVersion": "v1", "kind": "ConfigMap"}
    return revision_of(listed), {item["metadata"]["name"]: item | typed for item in listed["items"]}


class Writer:
    """Creates, replaces and deletes a few objects of its own, and remembers each answer."""

    def __init__(self, prefix, seed):
        self.names = [f"{prefix}-{n}" for n in range(5)]
        self.random, self.serials = random.Random(seed), itertools.count()
        self.answered = {}  # By name: the object, as the last answer had it.
        self.unanswered = None  # The name and data of the write that the kill cut off; no data for a deletion.
        self.revisions = []
        self.failure = None

    def write_once(self, api):
        name = self.random.choice(self.names)
        old = self.answered.get(name)
        if old and self.random.random() < 0.2:
            self.unanswered = name, None
            api.call("DELETE", f"{MAPS}/{name}")
            del self.answered[name]
        else:
            data = {"serial": str(next(self.serials)), "filler": "x" * self.random.choice([0, 500, 40000])}
            self.unanswered = name, data
            if old:
                new = api.call("PUT", f"{MAPS}/{name}", old | {"data": data})
            else:
                new = api.call("POST", MAPS, make("v1", "ConfigMap", name, data=data))
            self.answered[name] = new
            self.revisions.append(revision_of(new))
        self.unanswered = None

    def write_until_cut_off(self, port, answers):
        try:
            with contextlib.closing(Client(port)) as api:
                while True:
                    self.write_once(api)
                    answers.release()
        except (OSError, http.client.HTTPException):
            pass
        except ApiError as error:
            self.failure = error
        answers.release(1000)

    def accept_outcome(self, stored):
        """A write with no answer may have been made, but only whole."""
        name, data = self.unanswered or (None, None)
        if name and stored.get(name, {}).get("data") == data:
            self.answered.pop(name, None)
            self.answered |= {name: stored[name]} if data else {}
        self.unanswered = None


class Kills(TestCase):
    maxDiff = 2000

    def kill_under_writes(self, server, writers, chance):
        answers = threading.Semaphore(0)
        threads = [threading.Thread(target=w.write_until_cut_off, args=[server.port, answers]) for w in writers]
        for thread in threads:
            thread.start()
        for _ in range(chance.randint(1, 30)):
            answers.acquire()
        server.stop(server.apiserver)
        for thread in threads:
            thread.join()

    def test_no_answered_write_is_lost_and_no_revision_is_used_again(self):
        chance = random.Random(9)
        writers = [Writer(f"w{n}", n) for n in range(4)]
        highest = 0
        # With so short a history, some kills land in a compaction.
        with BerthServer(BERTH, "--etcd-compaction-interval=10ms") as server:
            for kill in KILLS:
                self.kill_under_writes(server, writers, chance)
                server.start_apiserver()
                revision, stored = stored_maps(server)
                given = [revision for writer in writers for revision in writer.revisions]
                self.assertEqual(len(set(given)), len(given), f"kill {kill}")
                self.assertGreater(min(given, default=highest + 1), highest, f"kill {kill}")
                self.assertGreaterEqual(revision, max([highest, *given]), f"kill {kill}")
                highest = revision
                for writer in writers:
                    self.assertIsNone(writer.failure)
                    writer.accept_outcome(stored)
                    writer.revisions.clear()
                    self.assertEqual({n: stored[n] for n in writer.names if n in stored}, writer.answered)
            self.assertGreater(highest, len(KILLS) * 5)


class OnSmallDisk(BerthServer):
    """Its data folder is on a small file system, in a mount namespace that outlasts each run of berth."""

    def _start(self):
        self.data = self.dir / "disk" / "data"
        self.data.parent.mkdir()
        script = 'mount -t tmpfs -o size=6m tmpfs "$0" && echo mounted && exec cat'
        argv = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, self.data.parent]
        self.holder = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"mounted\n"
        self.disk = Path(f"/proc/{self.holder.pid}/root{self.data.parent}")
        self.start_apiserver()

    def __exit__(self, *details):
        try:
            super().__exit__(*details)
        finally:
            self.holder.communicate()

    def argv(self):
        return [
            "nsenter",
            f"--target={self.holder.pid}",
            "--user",
            "--mount",
            "--preserve-credentials",
            *super().argv(),
        ]

    def credentials(self):
        return mutual_tls(self.disk / "data", self.dir)

    def fill(self):
        with contextlib.suppress(OSError), open(self.disk / "ballast", "wb", buffering=0) as ballast:
            while ballast.write(bytes(4096)):
                pass
        assert os.statvfs(self.disk).f_bavail == 0


@needs("unshare", "nsenter")
class FullDisk(TestCase):
    maxDiff = 2000

    def setUp(self):
        self.server = self.enterContext(OnSmallDisk(BERTH))
        self.names = (f"map-{n}" for n in itertools.count())
        self.answered = {}

    def create(self):
        obj = make("v1", "ConfigMap", next(self.names), data={"filler": "x" * 20000})
        with contextlib.closing(Client(self.server.port)) as api:
            self.answered[obj["metadata"]["name"]] = api.call("POST", MAPS, obj)

    def assert_writes_fail(self):
        with self.assertRaisesRegex(ApiError, "^500: .*disk is full"):
            for _ in range(1000):  # There may be room within the files.
                self.create()

    def assert_holds_what_was_answered(self):
        stored = stored_maps(self.server)[1]
        self.assertEqual({name: obj for name, obj in stored.items() if name.startswith("map-")}, self.answered)

    def test_writes_fail_and_reads_go_on_until_there_is_room(self):
        with contextlib.closing(Client(self.server.port)) as api:
            events = api.send("GET", f"{MAPS}?watch=1&resourceVersion={stored_maps(self.server)[0]}")
            self.create()
            self.server.fill()
            for _ in range(3):
                self.assert_writes_fail()
                self.assert_holds_what_was_answered()
            (self.server.disk / "ballast").unlink()
            self.create()
            self.assert_holds_what_was_answered()
            for name in self.answered:
                self.assertIn(f'"name":"{name}"'.encode(), events.readline())
        self.assertIn("cannot write to the store", self.server.log())
        self.assertIn("the store takes writes again", self.server.log())
        self.server.stop(self.server.apiserver)
        self.server.start_apiserver()
        self.assert_holds_what_was_answered()

    def test_a_kill_on_a_full_disk_loses_nothing(self):
        self.create()
        self.server.fill()
        self.assert_writes_fail()
        self.server.stop(self.server.apiserver)
        self.server.start_apiserver()
        self.assert_holds_what_was_answered()
        (self.server.disk / "ballast").unlink()
        self.create()
        self.assert_holds_what_was_answered()


@needs("strace")
class FailingSync(TestCase):
    """kill -9 leaves the kernel's cache whole, so it cannot show that an answer waits for the disk."""

    def test_a_write_is_refused_unless_it_was_synced(self):
        with BerthServer(BERTH) as server, contextlib.closing(Client(server.port)) as api:
            pid = server.apiserver.pid
            faults = ["-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO"]
            tracer = server.spawn("strace", ["strace", "--follow-forks", *faults, f"--attach={pid}"])
            wait_for("strace to attach", lambda: "attached" in (server.dir / "strace.log").read_text())
            with self.assertRaisesRegex(ApiError, "^500: .*I/O error"):
                api.call("POST", MAPS, make("v1", "ConfigMap", "unsynced"))
            tracer.terminate()
            tracer.wait()
            server.stop(tracer)
            api.call("POST", MAPS, make("v1", "ConfigMap", "synced"))
            server.stop(server.apiserver)
            server.start_apiserver()
            self.assertEqual({"synced", "unsynced"} & set(stored_maps(server)[1]), {"synced"})
