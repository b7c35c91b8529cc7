"""The data folder and the port of `berth server` and `berth up`: who gets in, what is kept, and what is refused."""

import contextlib
import gzip
import http.client
import json
import socket
import sqlite3
import ssl
import stat
from pathlib import Path

from support import BERTH, DATA, TestCase, berth, needs

from berth_cluster import BerthServer, BerthUp, mutual_tls
from kube import Client, make

SECRETS = "/api/v1/namespaces/default/secrets"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def status_of(port, context, path, headers=None, host="127.0.0.1"):
    with contextlib.closing(http.client.HTTPSConnection(host, port, context=context)) as connection:
        connection.request("GET", path, headers=headers or {})
        return connection.getresponse().status


class Safety(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(BerthUp(BERTH, "--tls-san=cluster.example"))

    def anonymous(self):
        return ssl.create_default_context(cafile=self.server.authority)

    def test_only_the_owner_reads_the_folder(self):
        modes = {p.name: stat.S_IMODE(p.stat().st_mode) for p in [self.server.data, *self.server.data.iterdir()]}
        self.assertEqual(modes.pop("data"), 0o700)
        self.assertLessEqual({"ca.key", "kubeconfig", "state.db", "state.db-wal"}, set(modes))
        self.assertEqual(set(modes.values()), {0o600})

    def test_it_listens_on_loopback_alone(self):
        rows = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()]
        listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{self.server.port:04X}")]
        self.assertEqual(listening, [f"0100007F:{self.server.port:04X}"])

    def test_only_health_and_version_need_no_credentials(self):
        for path in ("/healthz", "/livez", "/readyz", "/version"):
            self.assertEqual(status_of(self.server.port, self.anonymous(), path), 200, path)
        for path in ("/", "/api", "/apis", "/metrics", "/openapi/v3", SECRETS, "/readyz/../api/v1/secrets"):
            self.assertIn(status_of(self.server.port, self.anonymous(), path), (401, 403, 404), path)
        claims = {"Authorization": "Bearer guess", "X-Remote-Group": "system:masters"}
        self.assertEqual(status_of(self.server.port, self.anonymous(), SECRETS, claims), 401)

    def test_the_administrator_of_another_cluster_is_refused(self):
        with BerthServer(BERTH) as other:
            context = mutual_tls(other.data, other.dir)
        context.load_verify_locations(self.server.authority)
        with contextlib.suppress(ssl.SSLError, ConnectionError):
            self.assertEqual(status_of(self.server.port, context, SECRETS), 401)

    def test_the_certificate_names_what_it_was_told_to(self):
        def shake_hands(name):
            with socket.create_connection(("127.0.0.1", self.server.port)) as plain:
                self.anonymous().wrap_socket(plain, server_hostname=name).close()

        shake_hands("localhost")
        shake_hands("cluster.example")
        self.assertRaises(ssl.SSLCertVerificationError, shake_hands, "other.example")

    def test_a_second_process_on_the_folder_is_refused(self):
        kubeconfig = self.server.kubeconfig.read_bytes()
        for command in ("up", "server"):
            self.assert_refused(berth(command, "--data-dir", self.server.data, "--port=0"), "another berth is using")
        self.assertEqual(self.server.kubeconfig.read_bytes(), kubeconfig)
        self.assertEqual(status_of(self.server.port, self.anonymous(), "/readyz"), 200)

    def test_a_port_in_use_is_named(self):
        run = berth("up", "--data-dir", self.folder(), f"--port={self.server.port}")
        self.assert_refused(run, f"{self.server.port}.*in use")


class Refusals(TestCase):
    def stopped_folder(self):
        folder = self.folder()
        with BerthServer(BERTH) as server:
            server.terminate()
            for name, data in contents(server.data).items():
                (folder / name).write_bytes(data)
        return folder

    def assert_refused_untouched(self, folder, cause):
        before = contents(folder)
        self.assert_refused(berth("up", "--data-dir", folder, "--port=0"), cause)
        self.assertEqual(contents(folder), before)

    def test_a_newer_format(self):
        folder = self.stopped_folder()
        with contextlib.closing(sqlite3.connect(folder / "state.db")) as database:
            database.execute("PRAGMA user_version = 99")
        self.assert_refused_untouched(folder, "format 99, from a newer berth")

    def test_a_file_that_is_no_database(self):
        folder = self.stopped_folder()
        (folder / "state.db").write_text("Not a database. " * 100)
        self.assert_refused_untouched(folder, "state.db.*not a database")

    def test_an_authority_without_its_key(self):
        folder = self.stopped_folder()
        (folder / "ca.key").unlink()
        self.assert_refused_untouched(folder, "ca.crt and ca.key .* are not a pair")

    def test_a_kubeconfig_that_cannot_be_read(self):
        folder = self.stopped_folder()
        (folder / "kubeconfig").write_text("clusters: [")
        self.assert_refused(berth("up", "--data-dir", folder, "--port=0"), "mend or remove .*kubeconfig")
        self.assertEqual((folder / "kubeconfig").read_text(), "clusters: [")

    def test_bad_flags_make_no_folder(self):
        folder = self.folder() / "data"
        for flag, cause in {
            "--bind-address=everywhere": "takes an IP address",
            "--port=70000": "--port",
            "--service-cluster-ip-range=10.0.0.0": "10.0.0.0",
            "--simulated-capacity=cpu=lots": "NAME=QUANTITY",
            "--filename=absent.yaml": "absent.yaml",
            "--config=absent.yaml": "absent.yaml",
        }.items():
            with self.subTest(flag):
                self.assert_refused(berth("up", "--data-dir", folder, "--port=0", flag), cause)
                self.assertFalse(folder.exists())

    def test_a_folder_that_is_a_file(self):
        path = self.folder() / "file"
        path.write_text("")
        self.assert_refused(berth("server", "--data-dir", path / "data", "--port=0"), "cannot make the folder .*file")


class Restarts(TestCase):
    def test_down_waits_for_the_end_and_keeps_the_data(self):
        with BerthUp(BERTH) as server:
            with contextlib.closing(Client(server.port)) as api:
                secret = api.call("POST", SECRETS, make("v1", "Secret", "kept", stringData={"a": "b"}))
            self.assertIn("Stopped the cluster", berth("down", "--data-dir", server.data).stdout)
            self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", server.port))
            server.terminate()
            again = berth("down", "--data-dir", server.data)
            self.assertEqual(again.returncode, 0)
            self.assertIn("No cluster is running", again.stdout)
            server.start_apiserver()
            with contextlib.closing(Client(server.port)) as api:
                self.assertEqual(api.call("GET", f"{SECRETS}/kept"), secret)

    def test_down_needs_a_data_folder(self):
        self.assert_refused(berth("down", "--data-dir", self.folder()), "is not the data folder of a cluster")

    @needs("kubectl")
    def test_the_kubeconfig_follows_the_port_and_keeps_the_users_changes(self):
        with BerthServer(BERTH) as server:
            server.kubectl("config", "set-context", "--current", "--namespace=kube-public")
            server.terminate()
            with socket.create_server(("127.0.0.1", server.port)):
                server.port = 0
                server.start_apiserver()
            created = server.kubectl("create", "configmap", "a", "--output=jsonpath={.metadata.namespace}")
            self.assertEqual(created, "kube-public")


class StoredFormats(TestCase):
    """Each file was written by the berth that brought in its format, and never changes."""

    def test_every_format_opens_whole(self):
        stores = sorted((DATA / "stores").glob("format-*.db.gz"))
        self.assertTrue(stores)
        for store in stores:
            folder = self.folder()
            (folder / "state.db").write_bytes(gzip.decompress(store.read_bytes()))
            objects = json.loads(gzip.decompress(Path(str(store).replace(".db.", ".json.")).read_bytes()))
            with BerthServer(BERTH, data=folder) as server, contextlib.closing(Client(server.port)) as api:
                for path, obj in objects.items():
                    self.assertEqual(api.call("GET", path), obj, f"{store.name}: {path}")
                self.assertTrue(api.call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/view")["rules"])
