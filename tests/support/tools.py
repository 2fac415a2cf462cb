"""Tool entries for tests."""

import psutil

from support.doors import wait_for

# Starts a grandchild, writes both process ids to the file named by `pids`, and hangs.
HANGING = """\
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
with open(input["pids"] + ".part", "w") as file:
    file.write(f"{os.getpid()} {child.pid}")
os.rename(input["pids"] + ".part", input["pids"])
time.sleep(input.get("seconds", 300))"""


def tool_text(body):
    indented = body.replace("\n", "\n    ")
    return f"A tool.\n\n```python\ndef execute(input):\n    {indented}\n```\n"


def approved(garden, body):
    garden.put("tool", tool_text(body), type="tool")
    return garden.allow("tool").name


def pids_in(path):
    wait_for(path.exists)
    return [int(pid) for pid in path.read_text(encoding="utf-8").split()]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until_gone(pids):
    wait_for(lambda: all(map(is_gone, pids)), seconds=30)
