"""Job Objects, with which Windows limits and ends a process and all that it starts."""

import ctypes
import sys
from ctypes import wintypes

assert sys.platform == "win32"

_EXTENDED_LIMITS = 9
_LIMIT_PROCESS_TIME, _LIMIT_PROCESS_MEMORY, _KILL_ON_CLOSE = 0x2, 0x100, 0x2000
_MAY_TERMINATE, _MAY_SET_QUOTA = 0x1, 0x100
_TICKS_PER_SECOND = 10_000_000

# Not pywin32, which a tool's `python -I` cannot import after `pip install --user`.
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with the fields that we leave alone in arrays."""

    _fields_ = (
        ("process_time", ctypes.c_int64),
        ("job_time", ctypes.c_int64),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("active_processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priority_and_scheduling", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("process_memory", ctypes.c_size_t),
        ("job_memory_and_peaks", ctypes.c_size_t * 3),
    )


class Job:
    """Holds a process and what it starts from now on. All end when this closes, or we end."""

    def __init__(self, pid: int, *, cpu_seconds: int = 0, memory_bytes: int = 0) -> None:
        limits = _Limits(process_time=cpu_seconds * _TICKS_PER_SECOND, process_memory=memory_bytes)
        limits.flags = _KILL_ON_CLOSE
        limits.flags |= _LIMIT_PROCESS_TIME if cpu_seconds else 0
        limits.flags |= _LIMIT_PROCESS_MEMORY if memory_bytes else 0
        self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        _checked(
            _kernel.SetInformationJobObject(
                self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )
        rights = _MAY_TERMINATE | _MAY_SET_QUOTA
        process = wintypes.HANDLE(_checked(_kernel.OpenProcess(rights, False, pid)))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
        finally:
            _kernel.CloseHandle(process)

    def close(self) -> None:
        _kernel.CloseHandle(self._handle)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
