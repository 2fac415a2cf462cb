"""Superscripts and subscripts as characters, so that 10⁶ does not turn into 106.

Letters stay as they are: Unicode has too few raised ones, and "1st" is written both ways.
"""

_PLAIN = "0123456789+-−–=()"
_RAISED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")


def raised(text: str) -> str:
    return text.translate(_RAISED)


def lowered(text: str) -> str:
    return text.translate(_LOWERED)
