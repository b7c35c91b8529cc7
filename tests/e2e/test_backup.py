"""berth backup and berth restore, between data folders and etcd."""

import contextlib
import gzip
import hashlib
import itertools
import json
import re
import threading
from pathlib import Path

from support import BERTH, DATA, TestCase, berth, needs

from berth_cluster import BerthServer
from etcd_cluster import Etcd
from kube import PATIENCE_SECONDS, Client, make
from record_store import stored_objects

MAPS = "/api/v1/namespaces/default/configmaps"
FIXTURE = gzip.decompress((DATA / "backups" / "format-1.backup.gz").read_bytes())
prefixes = (f"--etcd-prefix=/case-{n}" for n in itertools.count())


def unversioned(objects):
    return {path: obj | {"metadata": obj["metadata"] | {"resourceVersion": None}} for path, obj in objects}


def sealed(body):
    return body + f"sha256 {hashlib.sha256(body).hexdigest()}\n".encode()


def field(word, content):
    return f"{word} {len(content)}\n".encode() + content + b"\n"


@needs("etcd")
class Backups(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.etcd = cls.enterClassContext(Etcd())

    def on_etcd(self):
        return [self.etcd.flag, next(prefixes)]

    def in_folder(self):
        return [f"--data-dir={self.folder() / 'data'}"]

    def serve(self, place):
        if len(place) == 1:
            return BerthServer(BERTH, data=Path(place[0].partition("=")[2]))
        return BerthServer(BERTH, *place)

    def connect(self, server):
        return self.enterContext(contextlib.closing(Client(server.port)))

    def succeed(self, *args, **options):
        run = berth(*args, **options)
        self.assertEqual(run.returncode, 0, run.stderr)
        return run.stdout

    def test_every_format_is_restored(self):
        """Each is a backup of the store of format 1, by the berth that brought in its format, and never changes."""
        expected = unversioned(json.loads(gzip.decompress((DATA / "stores" / "format-1.json.gz").read_bytes())).items())
        for backup in (DATA / "backups").glob("format-*.backup.gz"):
            place = self.on_etcd()
            self.succeed("restore", "-", *place, stdin=gzip.decompress(backup.read_bytes()))
            with self.serve(place) as server:
                api = self.connect(server)
                self.assertEqual(unversioned((path, api.call("GET", path)) for path in expected), expected)

    def test_from_sqlite_to_etcd_and_back_with_every_object_equal(self):
        places, backup = [self.in_folder(), self.on_etcd(), self.in_folder()], self.folder() / "backup"
        self.succeed("restore", "-", *places[0], stdin=FIXTURE)
        seen, versions = [], []
        for place, following in itertools.zip_longest(places, places[1:]):
            with self.serve(place) as server:
                api = self.connect(server)
                seen.append((server.authority.read_text(), unversioned(stored_objects(api))))
                for version in versions:
                    watch = self.connect(server).send("GET", f"{MAPS}?watch&resourceVersion={version}")
                    self.assertEqual(json.loads(watch.readline())["object"]["code"], 410)
                if following:
                    self.succeed("backup", backup, *place)
                    self.succeed("restore", backup, *following)
                late = api.call("POST", MAPS, make("v1", "ConfigMap", "after-the-backup"))
                versions.append(late["metadata"]["resourceVersion"])
        self.assertGreater(len(seen[0][1]), 50)
        self.assertEqual(seen[1], seen[0])
        self.assertEqual(seen[2], seen[0])
        self.assertEqual(backup.stat().st_mode & 0o777, 0o600)

    def test_a_backup_under_writes_shows_one_moment(self):
        """An early key is raised before a late one, so that is never ahead, nor more than one behind."""
        first, last = (
            "/apis/apps/v1/namespaces/default/controllerrevisions",
            "/api/v1/namespaces/default/serviceaccounts",
        )
        between = b"berth backup 1\nrevision 1\n"  # So that the two lie on different pages.
        for name in map(str, range(1000, 2100)):
            filler = {"kind": "ConfigMap", "apiVersion": "v1", "metadata": {"name": name, "namespace": "default"}}
            between += field("key", f"/registry/core/configmaps/default/{name}".encode())
            between += field("value", json.dumps(filler, separators=(",", ":")).encode())
        for place in (self.in_folder(), self.on_etcd()):
            self.succeed("restore", "-", *place, stdin=sealed(between))
            with self.serve(place) as server:
                api, is_writing, is_over = self.connect(server), threading.Event(), threading.Event()
                api.call("POST", first, make("apps/v1", "ControllerRevision", "a", revision=1, data={}))
                api.call("POST", last, make("v1", "ServiceAccount", "z"))

                def write(api=api, is_writing=is_writing, is_over=is_over):
                    for n in itertools.takewhile(lambda _: not is_over.is_set(), itertools.count()):
                        for path in (f"{first}/a", f"{last}/z"):
                            api.call("PATCH", path, {"metadata": {"labels": {"round": str(n)}}})
                        is_writing.set()

                writer = threading.Thread(target=write)
                writer.start()
                try:
                    self.assertTrue(is_writing.wait(PATIENCE_SECONDS))
                    texts = [self.succeed("backup", "-", "--without-keys", *place) for _ in range(3)]
                finally:
                    is_over.set()
                    writer.join()
            for text in texts:
                ahead, behind = map(int, re.findall(r'"round":"(\d+)"', text))
                self.assertIn(ahead - behind, (0, 1))
                self.assertNotIn("# ca.key", text)

    def test_nothing_is_replaced_unasked(self):
        folder, shared = self.in_folder(), self.on_etcd()
        with self.serve(folder), self.serve(shared) as server:
            self.assert_refused(berth("restore", "-", "--force", *folder, stdin=FIXTURE), "another berth is using")
            self.assert_refused(berth("restore", "-", *shared, stdin=FIXTURE), "holds a cluster", "--force")
            self.assert_refused(berth("backup", "-", f"--data-dir={server.data}"), "is in etcd", "--etcd-servers")
            self.succeed("restore", "-", "--force", *shared, stdin=FIXTURE)
            self.assertEqual(server.apiserver.wait(PATIENCE_SECONDS), 2)
            self.assertIn("from a backup", server.log())
            server.stop(server.apiserver)
            server.start_apiserver()
            self.connect(server).call("GET", f"{MAPS}/text")
        self.assert_refused(berth("restore", "-", *folder, stdin=FIXTURE), "holds a cluster", "--force")
        self.succeed("restore", "-", "--force", *folder, stdin=FIXTURE)
        other = self.folder() / "notes"
        other.write_text("not a backup")
        self.assert_refused(berth("backup", other, *folder), "no earlier backup")
        self.assert_refused(berth("backup", "-", *self.in_folder()), "holds no cluster")
        self.assert_refused(berth("backup", "-", *self.on_etcd()), "holds no cluster")

    def test_a_damaged_store_is_replaced_and_kept(self):
        for offset in (0, 3 * 8192):  # Its header, and a page of objects.
            data = self.folder()
            place = f"--data-dir={data}"
            self.succeed("restore", "-", place, stdin=FIXTURE)
            whole = self.succeed("backup", "-", place)
            with open(data / "state.db", "r+b") as file:
                file.seek(offset)
                file.write(b"x" * 8192)
            damaged = (data / "state.db").read_bytes()
            self.assert_refused(berth("restore", "-", place, stdin=FIXTURE), "damaged", "--force")
            self.succeed("restore", "-", "--force", place, stdin=FIXTURE)
            self.assertEqual((data / "state.db.damaged").read_bytes(), damaged)
            self.assertEqual(self.succeed("backup", "-", place).splitlines()[2:-1], whole.splitlines()[2:-1])

    def test_a_restore_that_stops_halfway_is_noticed(self):
        start = b"berth backup 1\nrevision 1\n"
        too_large = field("key", b"/registry/core/secrets/a/large") + field("value", b"x" * 1_700_000)
        shared = self.on_etcd()
        self.assert_refused(berth("restore", "-", *shared, stdin=sealed(start + too_large)), "a/large", "too large")
        data = self.folder()
        (data / "ca.key").mkdir()
        with_keys = sealed(start + field("secrets", b"certificate\n# ca.key\nkey"))
        self.assert_refused(berth("restore", "-", f"--data-dir={data}", stdin=with_keys), "ca.key")
        for place in (shared, [f"--data-dir={data}"]):
            self.assert_refused(berth("server", *self.in_folder(), *place), "has not finished")
            self.assert_refused(berth("backup", "-", *place), "has not finished")
            self.succeed("restore", "-", *place, stdin=FIXTURE)

    def test_a_bad_file_changes_nothing(self):
        data = self.folder() / "data"
        for text, cause in [
            (b"", "not a file that berth backup wrote"),
            (FIXTURE[: len(FIXTURE) // 2], "cut short"),
            (FIXTURE.replace(b"zookeeper", b"zookeeped", 1), "checksum does not match"),
            (FIXTURE.replace(b"backup 1", b"backup 2", 1), "format 2, from a newer berth"),
            (sealed(b"berth backup 1\nrevision 1\nkey 99\n/registry/a\n"), "malformed"),
            (sealed(b"berth backup 1\nrevision 1\n" + field("key", b"/.format") + field("value", b"")), "malformed"),
        ]:
            with self.subTest(cause):
                self.assert_refused(berth("restore", "-", f"--data-dir={data}", stdin=text), cause)
                self.assertFalse(data.exists())
