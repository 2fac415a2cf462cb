"""Alerts for secrets in cloud folders. Those have left the machine, so masking is not enough."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from gardener_mcp.base.paths import Places, absolute
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.policy.never_index import is_within
from gardener_mcp.policy.secrets import mask


def alert_file(places: Places) -> Path:
    """The file that lists the alerts, one a line."""
    chosen = os.environ.get("GARDENER_CLOUD_ALERT_FILE")
    return absolute(chosen) if chosen else places.data_dir / "cloud-alerts.txt"


def count_alerts(places: Places) -> int:
    """How many alerts have been recorded."""
    try:
        return len(alert_file(places).read_bytes().splitlines())
    except OSError:
        return 0


def report_cloud_secrets(places: Places, path: str, families: Iterable[str], now: datetime) -> int:
    """Warn of the secrets in a file, if it is in the cloud folder, and return how many are new.

    Each family of secret is recorded once per file, and never with its value.
    """
    root = absolute(os.environ.get("GARDENER_CLOUD_ROOT") or "~/OneDrive")
    if not is_within(path, [str(root)]):
        return 0
    import logging

    log = logging.getLogger("gardener_mcp")
    record = alert_file(places)
    shown = mask(well_formed(path)).text.replace("\n", " ")
    new = list(dict.fromkeys(families))
    try:
        record.parent.mkdir(parents=True, exist_ok=True)
        with record.open("a+", encoding="utf-8", errors="replace") as file:
            file.seek(0)
            known = {line.rstrip("\n").partition("\t")[2] for line in file}
            new = [family for family in new if f"{shown}\t{family}" not in known]
            file.writelines(f"{now.date()}\t{shown}\t{family}\n" for family in new)
    except OSError as error:
        log.warning("The cloud alert file %s cannot be written (%s).", record, error.strerror)
    for family in new:
        log.warning(
            "A secret (%s) is in %s, which is in a cloud folder and has left this machine. "
            "Revoke it and remove it from the file.",
            family,
            shown,
        )
    return len(new)
