"""Container images for the tests, made offline from this machine's programs."""

from __future__ import annotations

import functools
import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kube import Object, program

BUSYBOX = "images.test/busybox:1"
NGINX = "images.test/nginx:1"
PAUSE = "images.test/pause:1"
MEDIA = "application/vnd.oci.image"
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())

# By path: a file's bytes, the target of a link, or None for a folder that anyone may write.
Files = Mapping[str, bytes | str | None]

NGINX_CONFIG = b"""daemon off; user root; worker_processes 1; pid /tmp/nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    server { listen 80; root /www; location = /name { return 200 "$hostname\\n"; } }
}
"""


def digest(blob: bytes) -> str:
    return "sha256:" + hashlib.sha256(blob).hexdigest()


def describe(kind: str, blob: bytes) -> Object:
    return {"mediaType": f"{MEDIA}.{kind}", "digest": digest(blob), "size": len(blob)}


def tar(files: Files) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.mode = 0o755
            if content is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
            elif isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
            else:
                entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content) if isinstance(content, bytes) else None)
    return packed.getvalue()


@dataclass
class Image:
    name: str
    manifest: bytes
    blobs: dict[str, bytes]  # By digest, the manifest too.


def build(name: str, layers: list[bytes], **config: object) -> Image:
    """config is that of an OCI image: Cmd, Entrypoint, User, StopSignal and so on."""
    usual: Object = {"Env": ["PATH=/bin"]}
    whole = {
        "architecture": ARCHITECTURE,
        "os": "linux",
        "config": usual | config,
        "rootfs": {"type": "layers", "diff_ids": [digest(layer) for layer in layers]},
    }
    settings = json.dumps(whole).encode()
    parts = {"config": describe("config.v1+json", settings), "layers": [describe("layer.v1.tar", x) for x in layers]}
    manifest = json.dumps({"schemaVersion": 2, "mediaType": f"{MEDIA}.manifest.v1+json", **parts}).encode()
    return Image(name, manifest, {digest(blob): blob for blob in (manifest, settings, *layers)})


def write_archive(path: Path, *images: Image) -> Path:
    index = [
        describe("manifest.v1+json", image.manifest) | {"annotations": {"io.containerd.image.name": image.name}}
        for image in images
    ]
    files = {f"blobs/{key.replace(':', '/')}": blob for image in images for key, blob in image.blobs.items()}
    files["oci-layout"] = b'{"imageLayoutVersion": "1.0.0"}'
    files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": index}).encode()
    path.write_bytes(tar(files))
    return path


def libraries_of(path: str) -> Files:
    listing = subprocess.run(["ldd", path], capture_output=True, text=True).stdout
    return {library: Path(library).read_bytes() for library in re.findall(r"(/\S+) \(", listing)}


@functools.cache
def busybox_layer() -> bytes:
    path = program("busybox")
    applets = subprocess.run([path, "--list"], capture_output=True, text=True, check=True).stdout.split()
    return tar(
        {
            **{f"bin/{applet}": "busybox" for applet in applets},
            "bin/busybox": Path(path).read_bytes(),
            **libraries_of(path),
            "etc/passwd": b"root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n",
            "etc/group": b"root:x:0:\nnobody:x:65534:\n",
            "tmp": None,
        }
    )


def busybox(name: str = BUSYBOX, **config: object) -> Image:
    config.setdefault("Cmd", ["sh"])
    return build(name, [busybox_layer()], **config)


def pause() -> Image:
    return build(PAUSE, [busybox_layer()], Entrypoint=["sleep", "2147483647"])


def nginx(name: str = NGINX) -> Image:
    """Serves /www on port 80, and its host name as /name. It has busybox too."""
    path = program("nginx")
    files: Files = {
        "bin/nginx": Path(path).read_bytes(),
        **libraries_of(path),
        "etc/nginx/nginx.conf": NGINX_CONFIG,
        "var/lib/nginx": None,
        "var/log/nginx": None,
        "www/index.html": b"hello\n",
    }
    return build(name, [busybox_layer(), tar(files)], Cmd=["nginx"], StopSignal="SIGQUIT")
