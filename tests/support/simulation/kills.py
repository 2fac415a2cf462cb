"""Rounds in processes of their own, which are killed part of the way through."""

import contextlib
import itertools
import json
import multiprocessing
import os
import random
import secrets
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import apsw
import psutil

from support.devices import Machine

_WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE", "VACUUM")
_CHANGES_TO_FILES = ("os.rename", "os.remove")


@contextlib.contextmanager
def killer():
    """Gives a function that runs a round, kills it at its nth write, and says if it got so far.

    One process starts them all, so that where it can fork, the imports are paid for once.
    """
    paths = map(str, Path(__file__).parents[2:4])  # The tests, and the package beside them.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, "-m", __name__], env=environment, **pipes) as starter:

        def kill(machine, moment):
            order = [str(machine.home), str(machine.folder), machine.now().isoformat(), moment]
            print(json.dumps(order), file=starter.stdin, flush=True)
            code = int(starter.stdout.readline())
            assert code != 1, f"A round of {machine.name} failed before it was killed."
            return code != 0

        yield kill


def seeded_ids(seed):
    """Stands in for `secrets.token_hex`, so that the seed decides the order of files too."""
    chance = random.Random(f"ids {seed}")
    return lambda size: chance.randbytes(size).hex()


def _run_until_killed(home, folder, now, moment):
    secrets.token_hex = seeded_ids(now)
    machine = Machine(Path(home).parent, Path(home).name, Path(folder))
    machine.clock = lambda: datetime.fromisoformat(now)
    writes = itertools.count(1)

    def before(is_write):
        if is_write and next(writes) == moment:
            psutil.Process().kill()
        return True

    def trace(connection):
        connection.set_exec_trace(lambda _, sql, __: before(sql.lstrip().startswith(_WRITES)))

    apsw.connection_hooks.append(trace)
    sys.addaudithook(lambda event, _: before(event in _CHANGES_TO_FILES))
    machine.sync()


if __name__ == "__main__":
    for line in sys.stdin:
        process = multiprocessing.Process(target=_run_until_killed, args=json.loads(line))
        process.start()
        process.join()
        print(process.exitcode, flush=True)  # noqa: T201
