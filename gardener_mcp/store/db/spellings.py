"""Comparing paths in SQL, where rows may spell one folder as `C:\\work` and as `c:\\Work`."""

import apsw

from gardener_mcp.base.paths import has_many_spellings, path_key


def teach(connection: apsw.Connection) -> None:
    """Give a connection the function that the tests below call."""
    connection.create_scalar_function("path_key", path_key, 1, deterministic=True)


def is_project(project: str | None, column: str = "project", bound: str = ":project") -> str:
    """SQL for whether a column holds the project that is bound under this name."""
    if project and has_many_spellings(project):
        return f"path_key({column}) IS path_key({bound})"
    return f"{column} IS {bound}"  # An index can answer this.


def is_in_place(place: str | None) -> str:
    """SQL for whether a row of `threads` passes `Selection.place`, which is bound as `:place`."""
    is_its_project = is_project(place, "project", ":place")
    is_its_folder = is_project(place, "cwd", ":place")
    return f"({is_its_project} OR project IS NULL AND {is_its_folder})"


def is_in_folder(folder: str | None, bound: str = ":folder") -> str:
    """SQL for whether `cwd` is the folder that is bound under this name, or lies in it."""
    if folder and has_many_spellings(folder):
        return f"instr(path_key(cwd) || '/', path_key({bound}) || '/') = 1"
    return f"instr(cwd || '/', {bound} || '/') = 1"
