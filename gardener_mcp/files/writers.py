"""Whether some program has a file open for writing, as far as the system tells."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path


def is_open_for_writing(path: Path) -> bool:
    """Whether a program is writing the file."""
    if sys.platform == "win32":
        return _cannot_shut_out_writers(path)
    if sys.platform == "linux":
        return not _grants_read_lease(path) and _is_among_open_files(path)
    if sys.platform == "darwin":
        return _is_listed_by_lsof(path)
    return False


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = ctypes.c_ssize_t
    _GENERIC_READ = wintypes.DWORD(0x8000_0000)
    _SHARE_READ_AND_DELETE = 0x1 | 0x4
    _OPEN_EXISTING = 3
    _NO_HANDLE = -1
    _SHARING_VIOLATION = 32

    def _cannot_shut_out_writers(path: Path) -> bool:
        """Whether Windows refuses to open the file on the condition that nobody writes to it."""
        handle = _kernel.CreateFileW(
            str(path), _GENERIC_READ, _SHARE_READ_AND_DELETE, None, _OPEN_EXISTING, 0, None
        )
        if handle == _NO_HANDLE:
            return ctypes.get_last_error() == _SHARING_VIOLATION
        _kernel.CloseHandle(wintypes.HANDLE(handle))
        return False


if sys.platform == "linux":
    import fcntl

    def _grants_read_lease(path: Path) -> bool:
        """Whether we get a read lease, a quick proof that nobody writes. Some disks give none."""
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
                    is_it = os.readlink(f"/proc/{process}/fd/{descriptor}") == target
                    if is_it and _open_flags(process, descriptor) & (os.O_WRONLY | os.O_RDWR):
                        return True
    return False


def _open_flags(process: str, descriptor: str) -> int:
    info = Path(f"/proc/{process}/fdinfo/{descriptor}").read_bytes()
    _, _, rest = info.partition(b"flags:")
    return int(rest.split()[0], 8)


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
    # The access field: "w" is for writing, and "u" for reading and writing.
    return not {b"aw", b"au"}.isdisjoint(listed.stdout.split())
