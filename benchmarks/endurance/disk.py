"""A disk that can be filled: a small tmpfs where that is allowed, or else a limit on files."""

import errno
import re
import shutil
import subprocess

# The mount is seen only by the benchmark's own processes, and ends with them.
OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


def mount_command(folder):
    return ["mount", "-t", "tmpfs", "-o", "size=256m", "soak", str(folder)]


def can_mount(folder):
    if not shutil.which(OWN_MOUNTS[0]):
        return False
    return (
        subprocess.run([*OWN_MOUNTS, *mount_command(folder)], capture_output=True).returncode == 0
    )


class Tmpfs:
    """Full for every process, while a file of ballast takes all its room."""

    file_limit = None
    named_in_replies = re.compile(r"disk that holds .* is full|\(disk full\)")

    def __init__(self, folder):
        subprocess.run(mount_command(folder), check=True)
        self._ballast = folder / "ballast"

    def fill(self):
        with self._ballast.open("ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free(self):
        self._ballast.unlink()


class FileLimit:
    """Full for the servers that start meanwhile, which get `file_limit` as their RLIMIT_FSIZE."""

    named_in_replies = re.compile(r"cannot be opened or written|incomplete or behind")

    def __init__(self, _folder):
        self.file_limit = None

    def fill(self):
        self.file_limit = 0

    def free(self):
        self.file_limit = None


DISKS = {"tmpfs": Tmpfs, "RLIMIT_FSIZE": FileLimit}
