"""A private network whose links can be cut. Each server has a network namespace, and this process routes for them.

This process first leaves the machine's own network and mounts. So nothing here can change them, and the kernel removes
all of it with the last process, however the run ends.
"""

import ctypes
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.services import Missing

LOOPBACK = "127.0.0.1"
_NEW_NETWORK, _NEW_MOUNTS = 0x40000000, 0x20000
_CURRENT = Path("/proc/thread-self/ns/net")
_NEEDS = "That needs Linux, root (in a container, --privileged) and `apt-get install iproute2`"


def _libc(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:  # `os` has these from Python 3.12
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def _run(command):
    if (done := subprocess.run(command.split(), capture_output=True, text=True, check=False)).returncode:
        raise OSError(f"{command}: {done.stderr.strip()}")


class Loopback:
    """What a run uses in place of a `Network`. It can't be cut."""

    own_address = LOOPBACK

    def address_of(self, host):
        return LOOPBACK

    @contextmanager
    def inside(self, host):
        yield


class Network:
    own_address = "10.77.0.1"
    """Every host can always reach it. So a node that is cut off can still call the model and take effect."""

    def __init__(self, hosts):
        """Move this process, before it has threads, into a new network with these hosts."""
        if sys.platform != "linux" or not shutil.which("ip"):
            raise Missing(_NEEDS)
        self._hosts = list(hosts)
        with _CURRENT.open() as machines:
            try:
                _libc("unshare", _NEW_NETWORK | _NEW_MOUNTS)
            except OSError as error:
                raise Missing(f"{_NEEDS} ({error})") from None
            try:
                self._build()
            except OSError as error:
                _libc("setns", machines.fileno(), _NEW_NETWORK)
                raise Missing(f"{_NEEDS} ({error})") from None
        self._check_silence()

    def _build(self):
        _run("mount --make-rprivate /")
        _run("mount -t tmpfs -o X-mount.mkdir names /run/netns")
        _run("ip link set lo up")
        _run(f"ip address add {self.own_address}/32 dev lo")
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        for host in self._hosts:
            address = self.address_of(host)
            gateway = address.removesuffix("2") + "1"
            _run(f"ip netns add {host}")
            _run(f"ip link add name {host} type veth peer name eth0 netns {host}")
            _run(f"ip address add {gateway}/24 dev {host}")
            _run(f"ip link set dev {host} up")
            for command in ("link set lo up", f"address add {address}/24 dev eth0", "link set eth0 up"):
                _run(f"ip -n {host} {command}")
            _run(f"ip -n {host} route add default via {gateway}")

    def _check_silence(self):
        """A cut must drop packets. A refusal would spare the nodes every timeout."""
        near, far = self._hosts[:2]
        with self.inside(far):
            listener = socket.create_server((self.address_of(far), 0))
        with self.inside(near):
            socket.create_connection(listener.getsockname(), 5).close()
            probe = socket.socket()
        with listener, probe, self.dropping([(near, far)]):
            probe.settimeout(0.3)
            try:
                probe.connect(listener.getsockname())
            except TimeoutError:
                return
        raise AssertionError("A cut link let a connection through.")

    def address_of(self, host):
        return f"10.77.{self._hosts.index(host) + 1}.2"

    @contextmanager
    def inside(self, host):
        """The sockets and processes that this thread makes during the block are the host's."""
        with _CURRENT.open() as ours, Path("/run/netns", host).open() as theirs:
            _libc("setns", theirs.fileno(), _NEW_NETWORK)
            try:
                yield
            finally:
                _libc("setns", ours.fileno(), _NEW_NETWORK)

    @contextmanager
    def dropping(self, directions):
        """During the block, silently drop every packet from the first host of each pair to the second."""
        rules = [f"from {self.address_of(sender)} to {self.address_of(to)} blackhole" for sender, to in directions]
        for rule in rules:
            _run(f"ip rule add {rule}")
        try:
            yield
        finally:
            for rule in rules:
                _run(f"ip rule delete {rule}")
