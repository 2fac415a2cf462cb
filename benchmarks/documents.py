"""How much of the text of real documents is found, by this release and by an earlier one.

    python benchmarks/documents.py WORK CLONE... [--before PYTHON]

The documents are the test files in the given git repositories. What each should give is taken from
programs that share no code with our readers: LibreOffice (`soffice`), and Poppler (`pdftotext`) for
PDF. WORK keeps the files, the references and the earlier release's texts for the next run.
"""

import argparse
import json
import re
import subprocess
import sys
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from statistics import mean
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# Each kind of document, with the flat XML format that LibreOffice saves it in and its suffixes.
KINDS = {
    "DOCX": ("fodt", "docx docm dotx dotm"),
    "DOC": ("fodt", "doc dot"),
    "ODT": ("fodt", "odt"),
    "RTF": ("fodt", "rtf"),
    "XLSX": ("fods", "xlsx xlsm xltx xltm xlsb"),
    "XLS": ("fods", "xls xlt"),
    "ODS": ("fods", "ods"),
    "PPTX": ("fodp", "pptx pptm ppsx ppsm potm"),
    "PPT": ("fodp", "ppt"),
    "ODP": ("fodp", "odp"),
    "EPUB": (None, "epub"),
    "PDF": (None, "pdf"),
}
KIND_OF = {f".{suffix}": kind for kind, (_, names) in KINDS.items() for suffix in names.split()}
NOT_ORDINARY = re.compile(
    r"fuzz|crash|secur|bomb|xxe|cve|exploit|malic|malform|corrupt|broken|trunc|bad|loop|oom|npe"
    r"|invalid|encrypt|protect|passw|drm|overflow",
    re.IGNORECASE,
)
# Not on the page: deleted text, the facts of a comment, and what is drawn rather than written.
UNSEEN = {"tracked-changes", "creator", "date", "sender-initials", "binary-data", "meta", "title"}
UNSEEN |= {"desc", "note-citation", "page-number", "page-count", "annotation-xml", "scripts"}
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
READ = """
import json, pathlib, sys
from gardener_mcp.extract.document import extract_text
for line in sys.stdin:
    print(json.dumps(extract_text(pathlib.Path(json.loads(line))).text))
"""


def copy_documents(clone: Path, folder: Path) -> None:
    """Copy a repository's ordinary test documents. Each is named by its hash, so it counts once."""
    git = ["git", "-C", str(clone)]
    listing = subprocess.check_output([*git, "ls-tree", "-rz", "HEAD"], encoding="utf-8")
    for line in filter(None, listing.split("\0")):
        facts, name = line.split("\t")
        blob, path = facts.split()[2], PurePosixPath(name)
        is_wanted = path.suffix.lower() in KIND_OF and re.search("test|features", name)
        if (
            is_wanted
            and not NOT_ORDINARY.search(path.name)
            and not any(folder.glob(f"{blob[:8]}*"))
        ):
            shown = subprocess.run([*git, "cat-file", "blob", blob], capture_output=True)
            if shown.returncode == 0:
                (folder / f"{blob[:8]}-{path.name}").write_bytes(shown.stdout)


def kind_of(path: Path) -> str:
    return KIND_OF[path.suffix.lower()]


def export(files: list[Path], folder: Path) -> None:
    """Have LibreOffice save each office document as flat XML."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    for flat in ("fodt", "fods", "fodp"):
        chosen = [path for path in files if KINDS[kind_of(path)][0] == flat]
        command = ["soffice", profile, "--headless", "--convert-to", flat, "--outdir", str(folder)]
        # It ends at the first file that crashes it, and reads only so many arguments.
        while chosen:
            subprocess.run([*command, *chosen[:40]], capture_output=True)
            saved = [n for n, p in enumerate(chosen[:40]) if (folder / f"{p.stem}.{flat}").exists()]
            chosen = chosen[max(saved, default=0) + 1 :]


def shown_text(element: Element, in_paragraph: bool = False) -> Iterator[str]:
    """The text of the paragraphs in LibreOffice's XML."""
    name = element.tag.rpartition("}")[2]
    if name in UNSEEN:
        return
    in_paragraph = name in ("p", "h", "math") or (
        in_paragraph and name not in ("document", "object")
    )
    gap = "" if name in ("span", "a") or name.startswith(("bookmark", "change", "soft")) else " "
    yield gap + (element.text or "") * in_paragraph
    for child in element:
        yield from shown_text(child, in_paragraph)
        yield (child.tail or "") * in_paragraph
    yield gap


def reference(path: Path, exports: Path) -> str:
    """The text that a file should give. Empty if the other program cannot read it."""
    kind = kind_of(path)
    if kind == "PDF":
        return subprocess.run(["pdftotext", path, "-"], capture_output=True).stdout.decode()
    if kind == "EPUB":
        with zipfile.ZipFile(path) as book:
            pages = [book.read(name) for name in book.namelist() if name.endswith("html")]
        bodies = [ElementTree.fromstring(page).find("{*}body") for page in pages]
        return " ".join(text for body in bodies if body is not None for text in body.itertext())
    flat = exports / f"{path.stem}.{KINDS[kind][0]}"
    if not flat.exists():
        return ""
    root = ElementTree.parse(flat).getroot()
    parts = [root.find("{*}body")]
    if KINDS[kind][0] == "fodt":  # Calc and Impress add headers and masters of their own.
        parts.append(root.find("{*}master-styles"))
    return " ".join("".join(shown_text(part)) for part in parts if part is not None)


def words(text: str) -> set[str]:
    return set(WORD.findall(unicodedata.normalize("NFKC", text.replace("\xad", "")).casefold()))


def read_all(python: str, files: list[Path]) -> dict[str, str]:
    """Each file's text, as the release that is installed for this Python gives it."""
    paths = "".join(json.dumps(str(path)) + "\n" for path in files)
    lines = subprocess.check_output([python, "-P", "-c", READ], input=paths, encoding="utf-8")
    return {path.name: json.loads(x) for path, x in zip(files, lines.splitlines(), strict=True)}


def report(wanted: dict[str, set[str]], readings: dict[str, dict[str, str]]) -> None:
    """Print the mean share of a file's words that each reading has, and every file that lost."""
    found = {
        label: {name: wanted[name] & words(texts[name]) for name in wanted}
        for label, texts in readings.items()
    }
    groups = defaultdict(list)
    for name in wanted:
        groups[kind_of(Path(name))].append(name)
    print("| Kind | Files |", " | ".join(found), "|")
    for kind, names in [*((kind, groups[kind]) for kind in KINDS), ("All", list(wanted))]:
        if names:
            shares = [mean(len(f[n]) / len(wanted[n]) for n in names) for f in found.values()]
            print(f"| {kind} | {len(names)} |", " | ".join(f"{s:.1%}" for s in shares), "|")
    if "Before" in found:
        before, now = found["Before"], found["Now"]
        worse = [name for name in wanted if len(now[name]) < len(before[name])]
        better = sum(len(now[name]) > len(before[name]) for name in wanted)
        print(f"\n{better} files are better, and {len(worse)} worse.")
        for name in worse:
            print(f"{name} lost: {' '.join(sorted(before[name] - now[name])[:20])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--before", metavar="PYTHON", help="has the earlier release installed")
    options = parser.parse_args()
    work = options.work.resolve()
    folder, exports, earlier = work / "files", work / "exports", work / "before.json"
    folder.mkdir(parents=True, exist_ok=True)
    for clone in options.clones:
        copy_documents(clone, folder)
    files = sorted(folder.iterdir())
    if not exports.exists():
        export(files, exports)
    wanted = {path.name: found for path in files if (found := words(reference(path, exports)))}
    files = [path for path in files if path.name in wanted]
    readings = {}
    if options.before:
        if not earlier.exists():
            earlier.write_text(json.dumps(read_all(options.before, files)), encoding="utf-8")
        readings["Before"] = json.loads(earlier.read_text(encoding="utf-8"))
    report(wanted, readings | {"Now": read_all(sys.executable, files)})


if __name__ == "__main__":
    main()
