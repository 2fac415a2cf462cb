"""Join two folders with two real Syncthing instances that talk over loopback only.

Needs POSIX and Syncthing 1.19 or later (Debian and conda-forge have it). Its defaults reach the
internet, so its config is written before it runs for any purpose. Every pair has new identities
and a temporary home, and leaves a `.stfolder` in each folder.
"""

import contextlib
import http.client
import json
import os
import re
import secrets
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from xml.sax.saxutils import quoteattr

LOOPBACK = "127.0.0.1"

# Later releases migrate version 36, which is that of Syncthing 1.19.
CONFIG = """<configuration version="36">
  {sharing}
  <gui enabled="true" tls="false"><address>{host}:{api_port}</address><apikey>{key}</apikey></gui>
  <options>
    <listenAddress>tcp://{host}:{port}</listenAddress>
    <globalAnnounceEnabled>false</globalAnnounceEnabled>
    <localAnnounceEnabled>false</localAnnounceEnabled>
    <announceLANAddresses>false</announceLANAddresses>
    <relaysEnabled>false</relaysEnabled>
    <natEnabled>false</natEnabled>
    <stunKeepaliveStartS>0</stunKeepaliveStartS>
    <urAccepted>-1</urAccepted>
    <crashReportingEnabled>false</crashReportingEnabled>
    <autoUpgradeIntervalH>0</autoUpgradeIntervalH>
    <startBrowser>false</startBrowser>
    <reconnectionIntervalS>5</reconnectionIntervalS>
  </options>
</configuration>
"""

SHARING = """<folder id="pair" path={path} type="sendreceive" rescanIntervalS="3600"
          fsWatcherEnabled="true" fsWatcherDelayS="{delay}">
    <device id="{peer}"/><maxConflicts>10</maxConflicts>
  </folder>
  <device id="{peer}"><address>{address}</address></device>"""


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} seconds for {what}.")
        time.sleep(0.05)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [item.getsockname()[1] for item in held]


class Instance:
    def __init__(self, program, home, port, api_port):
        self.program, self.home, self.port, self.api_port = program, home, port, api_port
        self.key = secrets.token_hex(16)
        self.log = home / "output.log"
        self.process = None
        # Proxy and ST* variables would override the config, so they are not passed on.
        self.env = {"HOME": str(home), "PATH": os.environ.get("PATH", os.defpath)}
        home.mkdir()
        self.configure("")
        if "-rc." in self.output_of("--version"):
            raise RuntimeError("A release candidate always reports its usage. Use a release.")
        said = self.output_of("generate", "--home", home)
        self.id = re.search(r"[A-Z2-7]{7}(-[A-Z2-7]{7}){7}", said)[0]

    def output_of(self, *arguments):
        command = [self.program, *arguments]
        return subprocess.check_output(command, env=self.env, stderr=subprocess.STDOUT, text=True)

    def configure(self, sharing):
        text = CONFIG.format(
            sharing=sharing, host=LOOPBACK, port=self.port, api_port=self.api_port, key=self.key
        )
        (self.home / "config.xml").write_text(text, encoding="utf-8")

    def start(self, folder, delay, peer, address):
        folder = Path(folder).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        path = quoteattr(str(folder))
        self.configure(SHARING.format(path=path, delay=delay, peer=peer.id, address=address))
        flags = ["--no-browser", "--no-restart", "--no-upgrade"]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [self.program, "serve", "--home", self.home, *flags],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def stop(self):
        """The process that we started passes SIGTERM on to its one child, and leads its group."""
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(15)
            except subprocess.TimeoutExpired:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()

    def ask(self, method, path):
        if self.process.poll() is not None:
            raise RuntimeError(f"Syncthing ended:\n{self.log.read_text(encoding='utf-8')[-2000:]}")
        connection = http.client.HTTPConnection(LOOPBACK, self.api_port, timeout=10)
        with contextlib.closing(connection):
            connection.request(method, f"/rest/{path}", headers={"X-API-Key": self.key})
            reply = connection.getresponse()
            if reply.status != 200:
                raise ConnectionError(f"{path}: {reply.status} {reply.read()!r}")
            return json.loads(reply.read() or "null")

    def is_connected(self):
        with contextlib.suppress(ConnectionError):
            peers = self.ask("GET", "system/connections")["connections"]
            return any(peer["connected"] for peer in peers.values())
        return False


class Pair:
    def __init__(self, a, b):
        self.a, self.b = a, b

    def wait_joined(self):
        wait_until(lambda: all([self.a.is_connected(), self.b.is_connected()]), "a connection")


@contextlib.contextmanager
def syncthing_pair(folder_a, folder_b, *, program="syncthing", delay=1):
    """`delay` is how many whole seconds Syncthing gathers changes; its own default is 10."""
    with tempfile.TemporaryDirectory() as homes, contextlib.ExitStack() as stack:
        ports = free_ports(4)
        a = Instance(program, Path(homes, "a"), *ports[:2])
        b = Instance(program, Path(homes, "b"), *ports[2:])
        stack.callback(a.stop)
        stack.callback(b.stop)
        # Only B dials: with discovery off, "dynamic" gives A no address.
        a.start(folder_a, delay, b, "dynamic")
        b.start(folder_b, delay, a, f"tcp://{LOOPBACK}:{a.port}")
        pair = Pair(a, b)
        pair.wait_joined()
        yield pair
