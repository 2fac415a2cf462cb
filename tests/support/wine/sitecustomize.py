"""Makes SQLite poll for a lock under Wine. `install.sh` copies it into the Windows environment.

On Windows, SQLite asks the system to wake it when a lock comes free. Wine 8 accepts that request
and never answers, so each wait for another writer would last 30 seconds and then fail.
"""

import sys
from importlib.machinery import PathFinder


def make_connections_poll(apsw):
    class Connection(apsw.Connection):
        def set_busy_timeout(self, milliseconds):
            super().set_busy_timeout(milliseconds)
            self.setlk_timeout(0, 0)

    apsw.Connection = Connection


class ApswFinder:
    """Waits until apsw is imported, since some tests check that it is not."""

    def find_spec(self, name, path, target=None):
        if name != "apsw":
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_change(module):
            load(module)
            make_connections_poll(module)

        spec.loader.exec_module = load_and_change
        return spec


sys.meta_path.insert(0, ApswFinder())
