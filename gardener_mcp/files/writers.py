"""Whether some program has a file open for writing, as far as the system tells."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path


def is_open_for_writing(path: Path) -> bool:
    """Windows needs no answer: it refuses to remove an open file by itself."""
    if sys.platform == "linux":
        return not _grants_read_lease(path) and _is_among_open_files(path)
    if sys.platform == "darwin":
        return _is_listed_by_lsof(path)
    return False


if sys.platform == "linux":
    import fcntl

    def _grants_read_lease(path: Path) -> bool:
        """A quick proof that nobody writes. Some file systems refuse every lease, though."""
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            # A writer that comes during the lease causes a signal, by default a deadly one.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError:
            return False
        finally:
            os.close(descriptor)
        return True


def _is_among_open_files(path: Path) -> bool:
    target = os.path.realpath(path)
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            for descriptor in os.listdir(f"/proc/{process}/fd"):
                with contextlib.suppress(OSError):
                    if os.readlink(f"/proc/{process}/fd/{descriptor}") == target:
                        info = Path(f"/proc/{process}/fdinfo/{descriptor}").read_bytes()
                        flags = int(info.partition(b"flags:")[2].split()[0], 8)
                        if flags & (os.O_WRONLY | os.O_RDWR):
                            return True
    return False


def _is_listed_by_lsof(path: Path) -> bool:
    try:
        listed = subprocess.run(
            ["/usr/sbin/lsof", "-F", "a", "--", str(path)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return not {b"aw", b"au"}.isdisjoint(listed.stdout.split())
