import os

import pytest

from support.network import Server, add_token


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server for a module's tests, with a store of its own and the token `server.secret`."""
    folder = tmp_path_factory.mktemp("served").resolve()
    env = {name: value for name, value in os.environ.items() if not name.startswith("GARDENER_")}
    env |= dict.fromkeys(("HOME", "USERPROFILE"), str(folder))
    env["GARDENER_DATA"] = str(folder / "data")
    secret = add_token("everything", data_dir=folder / "data")
    options = ("--allow-host", "desk.test", "--allow-origin", "https://app.test")
    with Server(*options, cwd=folder, env=env) as running:
        running.secret = secret
        yield running
