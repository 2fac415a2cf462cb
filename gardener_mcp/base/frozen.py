"""Lists and dicts that cannot be changed, yet compare and serialise like plain ones."""

from typing import Any, NoReturn, TypeVar

_T = TypeVar("_T")


def _refuse(*_args: object, **_kwargs: object) -> NoReturn:
    raise TypeError("This value is read-only. Copy it with dict() or list(), or change it by put.")


class FrozenDict(dict[str, _T]):
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class FrozenList(list[_T]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),), vars(self)


def freeze(value: Any) -> Any:
    """A read-only deep copy of a JSON value."""
    if isinstance(value, FrozenDict):
        return value
    if isinstance(value, dict):
        return FrozenDict({key: freeze(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return FrozenList([freeze(item) for item in value])
    return value
