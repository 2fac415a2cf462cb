"""Which pre-Unicode encoding a text is in.

charset-normalizer tells scripts apart well, but takes short Western text for nearly anything.
So the Latin code pages are judged here, by whether their letters make up one language.
"""

import re

_WESTERN = "cp1252"
_OTHER_LATIN = ("cp1250", "iso8859_2", "cp1254", "cp1257", "iso8859_15", "mac_roman", "cp850")
_OTHER_SCRIPTS = (
    *("cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp874"),
    *("gb18030", "cp950", "cp932", "euc_jp", "cp949", "utf_16_le", "utf_16_be"),
)
_ALPHABETS = tuple(
    frozenset(letters + letters.upper())
    for letters in (
        "äöüßé",  # German
        "àâæçéèêëîïôœùûüÿ",  # French
        "áéíñóúüàèòçï",  # Spanish, Catalan
        "áàâãçéêíóôõú",  # Portuguese
        "àèéìòù",  # Italian
        "åäæöøé",  # Nordic
        "áðéíóúýþæö",  # Icelandic
        "äöõüšž",  # Estonian, Finnish
        "ąćęłńóśźż",  # Polish
        "áäčďéěíĺľňóôŕřšťúůýž",  # Czech, Slovak
        "áéíóöőúüű",  # Hungarian
        "čćđšž",  # Croatian, Slovene
        "ăâîşţ",  # Romanian
        "çğıİöşüâî",  # Turkish
        "ąčęėįšųūž",  # Lithuanian
        "āčēģīķļņšūž",  # Latvian
    )
)
_WORD_WITH_HIGH_BYTE = re.compile(rb"[\x21-\x7e]{0,24}[\x80-\xff][^\x00-\x20]{0,200}")
_BESIDE_HIGH_BYTE = re.compile(rb"[\x80-\xff]{2,}")
_FOREIGN_LETTER = r"[^\W\x00-\x7f]"
_IMPLAUSIBLE = re.compile(
    r"[\x80-\x9f\ufffd]"
    r"|(?<=[A-Za-z])[^\w\x00-\x7f\xa0\xad’‘´–—…·°](?=[A-Za-z])"  # a symbol inside a word
    r"|[¹²³¼½¾](?=[a-z])"
    r"|(?<=[a-z])[À-ÖØ-ÞŠŒŽŸ]"  # a capital inside a word
)
_RUN_OF_ACCENTS = re.compile(_FOREIGN_LETTER + "{5,}")
_SAMPLE_BYTES = 1 << 20
_SAMPLE_WORDS = 2000
_CLEAR_MARGIN = 2


def guess_encoding(data: bytes) -> str:
    """The likeliest encoding of `data`, which is not UTF-8."""
    first = re.search(rb"[\x80-\xff]", data)
    start = max(0, data.rfind(b"\n", 0, first.start()) if first else 0) & ~1
    sample = data[start : start + _SAMPLE_BYTES]
    words = b" ".join(_WORD_WITH_HIGH_BYTE.findall(sample)[:_SAMPLE_WORDS])

    oddity = {name: _oddity(words.decode(name, "replace")) for name in (_WESTERN, *_OTHER_LATIN)}
    latin = min(oddity, key=oddity.__getitem__)
    # A list of names mixes alphabets, so another code page has to be clearly better.
    if oddity[_WESTERN] - oddity[latin] < max(_CLEAR_MARGIN, oddity[latin] * 2):
        latin = _WESTERN
    if oddity[_WESTERN] < _CLEAR_MARGIN or not _mostly_runs(words):
        return latin
    if oddity[latin] == 0 and len(re.findall(rb"[A-Za-z]", words)) > len(words) // 4:
        return latin
    return _other_script(sample) or latin


def _oddity(text: str) -> int:
    letters = {letter for letter in re.findall(_FOREIGN_LETTER, text) if letter.isalpha()}
    letters -= set("ªºµ")
    misfits = min(len(letters - alphabet) for alphabet in _ALPHABETS)
    oddities = len(set(_IMPLAUSIBLE.findall(text))) + bool(_RUN_OF_ACCENTS.search(text))
    return misfits + _CLEAR_MARGIN * oddities


def _mostly_runs(words: bytes) -> bool:
    """Accents stand alone among ASCII letters; the letters of other scripts come in runs."""
    in_runs = sum(map(len, _BESIDE_HIGH_BYTE.findall(words)))
    return 5 * in_runs > 2 * sum(byte > 0x7F for byte in words)


def _other_script(sample: bytes) -> str | None:
    from charset_normalizer import from_bytes

    if len(sample) == _SAMPLE_BYTES:  # do not end inside a character
        sample = sample[: sample.rfind(b"\n")]
    best = from_bytes(sample, cp_isolation=list(_OTHER_SCRIPTS), preemptive_behaviour=False).best()
    return best.encoding if best else None
