"""Hosts on one network, each in a network namespace. Use them in isolation only (isolation.py)."""

from __future__ import annotations

import os

from isolation import MARK, run

BRIDGE = "lan"


class Host:
    def __init__(self, name: str, address: str) -> None:
        self.name, self.address = name, address
        self.launcher = ["nsenter", f"--net=/run/netns/{name}"]
        run("ip", "netns", "add", name)
        run("ip", "link", "add", name, "up", "master", BRIDGE, "type", "veth", "peer", "eth0", "netns", name)
        run("ip", "-n", name, "address", "add", f"{address}/24", "dev", "eth0")
        run("ip", "-n", name, "link", "set", "eth0", "up")
        run("ip", "-n", name, "link", "set", "lo", "up")

    def cut_off(self) -> None:
        """Its link stays up, so packets vanish and nobody is told."""
        run("ip", "link", "set", self.name, "nomaster")

    def reconnect(self) -> None:
        run("ip", "link", "set", self.name, "master", BRIDGE)


class Network:
    """The caller is on it too, and is each host's default route, but forwards nothing."""

    def __init__(self) -> None:
        assert MARK in os.environ, "hosts change the network, so they need isolation"
        self.count = 1
        run("ip", "link", "add", BRIDGE, "up", "address", "02:00:00:00:00:01", "type", "bridge")
        run("ip", "address", "add", "10.50.0.1/24", "dev", BRIDGE)

    def add(self, name: str) -> Host:
        self.count += 1
        host = Host(name, f"10.50.0.{self.count}")
        run("ip", "-n", name, "route", "add", "default", "via", "10.50.0.1")
        return host
