import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from gardener_mcp.store.db.locks import Presence

DIES_ANNOUNCED = """
import os, pathlib, sys
from gardener_mcp.store.db.locks import Presence
presence = Presence(pathlib.Path(sys.argv[1]))
presence.announce()
os._exit(0)
"""


def announced_in(data_dir):
    return {path.stem.removeprefix("process-") for path in data_dir.glob("locks/process-*")}


def test_the_lock_file_of_a_killed_process_goes_when_the_next_announces_itself(data_dir):
    earlier, later = Presence(data_dir), Presence(data_dir)
    earlier.announce()
    subprocess.run([sys.executable, "-c", DIES_ANNOUNCED, data_dir], check=True)
    assert len(announced_in(data_dir)) == 2
    later.announce()
    assert announced_in(data_dir) == {earlier.id, later.id}
    earlier.close()
    later.close()
    assert announced_in(data_dir) == set()


def test_those_who_announce_themselves_together_all_count_as_alive(data_dir):
    everyone = [Presence(data_dir) for _ in range(8)]
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(Presence.announce, everyone * 2))
    assert all(Presence(data_dir).is_alive(presence.id) for presence in everyone)
    for presence in everyone:
        presence.close()
