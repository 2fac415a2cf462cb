"""Build every package: the plugin, the Gemini extension, the wheel, the bundle and server.json.

The plugin and the extension are rewritten in place, to be committed. The rest goes to --out.
"""

import argparse
import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import manifests
from project import ROOT

from gardener_mcp.base.paths import APP
from gardener_mcp.version import __version__

BUNDLE_NAME = f"{APP}-{__version__}.mcpb"

_NAMESPACE = re.compile(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+")
# The registry takes a bundle only from these places.
_RELEASE_URL = re.compile(
    r"https://(github\.com/[^/]+/[^/]+/releases/download/[^/]+"
    r"|gitlab\.com/.+/-/releases/[^/]+/downloads)/?"
)
_READABLE_FILE = 0o100644 << 16


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, default=ROOT / "dist", metavar="DIR", help="default: dist")
    add("--namespace", help="for server.json: yours in the registry, such as io.github.OWNER")
    add("--release-url", metavar="URL", help="for server.json: where the release's files will be")
    args = parser.parse_args(words)
    if bool(args.namespace) != bool(args.release_url):
        parser.error("server.json needs both --namespace and --release-url")
    if args.namespace and not _NAMESPACE.fullmatch(args.namespace):
        parser.error("--namespace must be a reversed domain, such as io.github.OWNER")
    if args.release_url and not _RELEASE_URL.fullmatch(args.release_url):
        parser.error(
            "--release-url must be https://github.com/OWNER/REPO/releases/download/TAG "
            "or https://gitlab.com/OWNER/REPO/-/releases/TAG/downloads"
        )
    return args


def write_committed_files() -> list[Path]:
    """Bring the plugin and the extension up to date. Returns the files that changed."""
    changed = []
    for name, text in manifests.committed_files().items():
        path = ROOT / name
        if not path.exists() or path.read_bytes() != text.encode():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
            changed.append(path)
    return changed


def build_wheel(out: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "build", "--wheel", "--outdir", scratch, ROOT]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode != 0:
            advice = "The wheel was not built. That needs the dev extra and a package index."
            sys.exit(f"{done.stdout}{done.stderr}{advice}")
        (wheel,) = Path(scratch).glob("*.whl")
        return Path(shutil.copy(wheel, out))


def pack_bundle(wheel: Path, out: Path) -> Path:
    """Write the bundle, a zip file. It holds no times, so the same sources give the same hash."""
    bundle = out / BUNDLE_NAME
    contents = {**manifests.bundle_files(wheel.name), wheel.name: wheel.read_bytes()}
    with zipfile.ZipFile(bundle, "w") as archive:
        for name, content in contents.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = _READABLE_FILE
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return bundle


def write_registry_entry(bundle: Path, namespace: str, release_url: str) -> Path:
    url = f"{release_url.rstrip('/')}/{bundle.name}"
    sha256 = hashlib.sha256(bundle.read_bytes()).hexdigest()
    path = bundle.with_name("server.json")
    path.write_bytes(manifests.as_json(manifests.registry_entry(namespace, url, sha256)).encode())
    return path


def main() -> None:
    args = parse_arguments()
    for path in write_committed_files():
        print(f"Updated {path.relative_to(ROOT)}; commit it.")
    args.out.mkdir(parents=True, exist_ok=True)
    wheel = build_wheel(args.out)
    bundle = pack_bundle(wheel, args.out)
    print(f"Wrote {wheel}", f"Wrote {bundle}", sep="\n")
    if args.namespace:
        print(f"Wrote {write_registry_entry(bundle, args.namespace, args.release_url)}")
    else:
        print("For server.json as well, pass --namespace and --release-url.")


if __name__ == "__main__":
    main()
