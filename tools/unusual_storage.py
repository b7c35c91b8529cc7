"""Storage for unusual_cluster.py: each function adds objects to a cluster and returns volumes for pods to use."""

from __future__ import annotations

from typing import Any

from kube import Object, make
from random_cluster import CSI, HOST, ZONE, ZONES, Cluster

STORAGE = "storage.k8s.io/v1"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
REGION, BETA_REGION = "topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"
EBS, GCE = "ebs.csi.aws.com", "pd.csi.storage.gke.io"
MIGRATED = "storage.alpha.kubernetes.io/migrated-plugins"
BOUND = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}


def storage_class(name: str, provisioner: str, **fields: Any) -> Object:
    return make(
        STORAGE, "StorageClass", name, provisioner=provisioner, volumeBindingMode="WaitForFirstConsumer", **fields
    )


def claim(name: str, class_name: str, size: str = "10Gi", meta: Object | None = None, **spec: Any) -> Object:
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": class_name,
        "resources": {"requests": {"storage": size}},
    } | spec
    return make("v1", "PersistentVolumeClaim", name, meta, spec=spec)


def volume(name: str, class_name: str, size: str = "10Gi", meta: Object | None = None, **spec: Any) -> Object:
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": class_name, "capacity": {"storage": size}} | spec
    return make("v1", "PersistentVolume", name, meta, spec=spec, status={"phase": "Available"})


def bound_pair(name: str, labels: Object | None = None, **spec: Any) -> list[Object]:
    reference = {"namespace": "default", "name": name}
    pair = [
        volume(name, "", meta={"labels": labels or {}}, claimRef=reference, **spec),
        claim(name, "", meta=BOUND, volumeName=name),
    ]
    return [obj | {"status": {"phase": "Bound"}} for obj in pair]


def csi(handle: str, driver: str = CSI) -> Object:
    return {"driver": driver, "volumeHandle": handle}


def mounts(objects: list[Object]) -> list[Object]:
    return [
        {"persistentVolumeClaim": {"claimName": obj["metadata"]["name"]}}
        for obj in objects
        if obj["kind"] == "PersistentVolumeClaim"
    ]


def add(cluster: Cluster, objects: list[Object]) -> list[Object]:
    cluster.objects += objects
    return mounts(objects)


def add_drivers(cluster: Cluster) -> None:
    """What every kind of storage below relies on: attach limits, and a class that provisions anywhere."""
    cluster.objects.append(storage_class("anywhere", CSI))
    for name in cluster.names:
        drivers: list[Object] = [{"name": driver, "nodeID": name} for driver in [CSI, EBS, GCE] if cluster.chance(0.85)]
        for driver in drivers:
            if cluster.chance(0.8):
                driver["allocatable"] = {"count": cluster.pick(0, 1, 1, 2, 2, 3)}
        migrated = ",".join(cluster.some(["kubernetes.io/aws-ebs", "kubernetes.io/gce-pd"]))
        meta = {"annotations": {MIGRATED: migrated} if cluster.chance(0.7) else {}}
        if cluster.chance(0.85):
            cluster.objects.append(make(STORAGE, "CSINode", name, meta, spec={"drivers": drivers}))


def capacity(cluster: Cluster) -> list[Object]:
    driver = "capacity.example.com"
    objects = [
        make(STORAGE, "CSIDriver", driver, spec={"storageCapacity": cluster.chance(0.85)}),
        storage_class("measured", driver),
    ]
    for i in range(cluster.pick(1, 3, 5)):
        fields: Object = {"storageClassName": cluster.pick(*["measured"] * 5, "anywhere")}
        if cluster.chance(0.9):
            fields["nodeTopology"] = cluster.pick(
                {"matchLabels": {ZONE: cluster.pick(*ZONES)}},
                {"matchLabels": {HOST: cluster.pick(*cluster.names)}},
                {"matchExpressions": [{"key": "disk", "operator": "Exists"}]},
                {},
            )
        for field, p in [("capacity", 0.9), ("maximumVolumeSize", 0.3)]:
            if cluster.chance(p):
                fields[field] = cluster.pick("0", "10Gi", "20Gi", "100Gi")
        objects.append(make(STORAGE, "CSIStorageCapacity", f"room{i}", **fields))
    return add(
        cluster, objects + [claim(f"measured{i}", "measured", size) for i, size in enumerate(["1Gi", "10Gi", "50Gi"])]
    )


def attachments(cluster: Cluster) -> list[Object]:
    objects = [obj for i in range(5) for obj in bound_pair(f"attached{i}", csi=csi(f"attached{i % 4}"))]
    objects += bound_pair("shared-folder", nfs={"server": "nfs.example.com", "path": "/"})
    for i in range(len(cluster.names) + 2):
        source = {"persistentVolumeName": cluster.pick(*(f"attached{j}" for j in range(5)), "shared-folder", "gone")}
        spec = {
            "attacher": cluster.pick(CSI, CSI, CSI, EBS),
            "nodeName": cluster.pick(*cluster.names),
            "source": source,
        }
        objects.append(make(STORAGE, "VolumeAttachment", f"attachment{i}", spec=spec))
    return [*add(cluster, [*objects, claim("unattached", "anywhere")]), {"csi": {"driver": CSI}}]


def in_tree(cluster: Cluster) -> list[Object]:
    def disk(name: str) -> Object:
        read_only = {"readOnly": cluster.chance(0.5)}
        ceph = {
            "monitors": cluster.some(["m1:6789", "m2:6789", "m3:6789"]),
            "image": name,
            **cluster.pick({}, {"pool": "other"}),
        }
        return cluster.rng.choice(
            [
                {"awsElasticBlockStore": {"volumeID": f"vol-{name}", **read_only}},
                {"gcePersistentDisk": {"pdName": name, **read_only}},
                {"rbd": ceph | read_only},
            ]
        )

    for node in cluster.nodes():
        labels = node["metadata"]["labels"]
        if ZONE in labels and cluster.chance(0.8):
            labels["topology.gke.io/zone"] = labels["topology.ebs.csi.aws.com/zone"] = labels[ZONE]
    objects = [storage_class("gp2", "kubernetes.io/aws-ebs"), claim("new-gp2", "gp2")]
    objects += bound_pair("ebs-by-csi", csi=csi("vol-a", EBS))
    for i in range(4):
        zone = cluster.pick(*ZONES)
        labels = cluster.pick({}, {ZONE: zone}, {BETA_ZONE: zone})
        pinned = {"nodeAffinity": cluster.pinned(cluster.pick(ZONE, BETA_ZONE), [zone])} if cluster.chance(0.3) else {}
        objects += bound_pair(f"disk{i}", labels, **pinned, **disk(cluster.pick("a", "b", f"c{i}")))
    return add(cluster, objects) + [disk(cluster.pick("a", "b")) for _ in range(8)]


def half_bound(cluster: Cluster) -> list[Object]:
    """Claims that wait for a node: some with one selected already, some with a volume set aside."""
    objects = [storage_class("disks", "kubernetes.io/no-provisioner")]
    for i in range(6):
        spec: Object = {
            "local": {"path": "/mnt/disk"},
            "nodeAffinity": cluster.pinned(HOST, cluster.some(cluster.names, 3)),
        }
        if cluster.chance(0.3):
            spec["claimRef"] = {"namespace": "default", "name": f"waiting{cluster.pick(0, 1, 2)}"}
        spec |= cluster.pick({}, {}, {}, {"volumeMode": "Block"}, {"accessModes": ["ReadWriteOnce", "ReadOnlyMany"]})
        meta = {"labels": {"speed": cluster.pick("fast", "slow")}}
        objects.append(
            volume(
                f"disk-{i}",
                cluster.pick("disks", "disks", "disks", "anywhere"),
                f"{cluster.pick(5, 20, 50) + i}Gi",
                meta,
                **spec,
            )
        )
        objects[-1]["status"]["phase"] = cluster.pick(*["Available"] * 6, "Released")
    for i in range(5):
        wish = cluster.pick(
            {},
            {},
            {},
            {"volumeMode": "Block"},
            {"accessModes": ["ReadOnlyMany"]},
            {"selector": {"matchLabels": {"speed": "fast"}}},
        )
        objects.append(
            claim(
                f"waiting{i}", cluster.pick("disks", "disks", "anywhere"), cluster.pick("1Gi", "10Gi", "30Gi"), **wish
            )
        )
    for i in range(2):
        selected = {"annotations": {"volume.kubernetes.io/selected-node": cluster.pick(*cluster.names, "gone")}}
        objects.append(claim(f"selected{i}", cluster.pick("anywhere", "anywhere", "disks"), meta=selected))
    return add(cluster, [*objects, claim("names-a-volume", "disks", volumeName="disk-0")])


def broken_claims(cluster: Cluster) -> list[Object]:
    lost = claim("lost", "", meta=BOUND, volumeName="gone") | {"status": {"phase": "Lost"}}
    orphan = claim("orphan", "", meta=BOUND, volumeName="gone") | {"status": {"phase": "Bound"}}
    leaving = bound_pair("leaving", csi=csi("leaving"))
    leaving[1]["metadata"] |= {"finalizers": ["example.com/hold"], "deletionTimestamp": "2026-01-01T01:00:00Z"}
    beta = claim("beta-class", "", meta={"annotations": {"volume.beta.kubernetes.io/storage-class": "anywhere"}})
    del beta["spec"]["storageClassName"]
    return add(
        cluster,
        [
            lost,
            orphan,
            *leaving,
            beta,
            claim("no-class", ""),
            claim("unknown-class", "gone"),
            *bound_pair("sound", csi=csi("sound")),
        ],
    )


def beta_zones(cluster: Cluster) -> list[Object]:
    for node in cluster.nodes():
        labels = node["metadata"]["labels"]
        if cluster.chance(0.4):
            labels[BETA_ZONE] = labels.pop(ZONE, "z1") if cluster.chance(0.6) else cluster.pick(*ZONES)
        if cluster.chance(0.6):
            labels[cluster.pick(REGION, BETA_REGION)] = cluster.pick("east", "east", "west")
    objects = []
    for i in range(6):
        labels = {cluster.pick(ZONE, BETA_ZONE): cluster.pick(*["__".join(cluster.some(ZONES))] * 6, "z1____z2", "")}
        if cluster.chance(0.4):
            labels[cluster.pick(REGION, BETA_REGION)] = cluster.pick("east", "west")
        objects += bound_pair(f"zonal{i}", labels, csi=csi(f"zonal{i}", "zonal.example.com"))
    return add(cluster, objects)


KINDS = {
    "capacity": capacity,
    "attachments": attachments,
    "in-tree": in_tree,
    "half-bound": half_bound,
    "broken-claims": broken_claims,
    "beta-zones": beta_zones,
}
