"""Which pre-Unicode encoding a text is in.

charset-normalizer tells scripts apart well, but takes short Western text for nearly anything.
So the Latin code pages are judged here, by whether their letters make up one language.
"""

import re

_WESTERN = "cp1252"
_OTHER_LATIN = ("cp1250", "iso8859_2", "cp1254", "cp1257", "iso8859_15", "mac_roman", "cp850")
_OTHER_SCRIPTS = (
    *("cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp874"),
    *("gb18030", "cp950", "cp932", "euc_jp", "cp949"),
)
_WIDE = ("utf_16_le", "utf_16_be")
_CONTROL = re.compile(rb"[\x00-\x06]")
# What everyday text of one encoding turns into when it is read as a neighbour.
_RARE_LETTER = re.compile("[\u3100-\u318f\uff61-\uff9f\ue000-\uf8ff]")
_HIRAGANA = re.compile("[\u3041-\u3096]")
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
_WORD_WITH_HIGH_BYTE = re.compile(rb"(?<![^\x00-\x20])[\x21-\x7f]*+[\x80-\xff][^\x00-\x20]*")
_BESIDE_HIGH_BYTE = re.compile(rb"[\x80-\xff]{2,}")
_FOREIGN_LETTER = r"[^\W\x00-\x7f]"
_IMPLAUSIBLE = re.compile(
    r"[\x80-\x9f\ufffd]"
    r"|(?<=[A-Za-z])[^\w\x00-\x7f\xa0\xad’‘´–—…·°](?=[A-Za-z])"  # a symbol inside a word
    r"|[¹²³¼½¾](?=[a-z])"
    r"|(?<=[a-z])[À-ÖØ-ÞŠŒŽŸ]"  # a capital inside a word
)
_RUN_OF_ACCENTS = re.compile(_FOREIGN_LETTER + "{5,}")
_SAMPLE_BYTES = 1 << 17
_CLEAR_MARGIN = 2


def guess_encoding(data: bytes) -> str:
    """The likeliest encoding of `data`, which is not UTF-8."""
    if _CONTROL.search(data, 0, 4096) and (wide := _best_of(_WIDE, data[:4096])):
        return wide
    first = re.search(rb"[\x80-\xff]", data)
    start = max(0, first.start() - 100) if first else 0
    sample = data[start : start + _SAMPLE_BYTES]
    found = _WORD_WITH_HIGH_BYTE.findall(sample)
    # The last word of a long text may end inside a character.
    words = b" ".join(found[:-1] if len(found) > 20 else found)

    oddity = {name: _oddity(words.decode(name, "replace")) for name in (_WESTERN, *_OTHER_LATIN)}
    latin = min(oddity, key=oddity.__getitem__)
    # A list of names mixes alphabets, so another code page has to be clearly better.
    if oddity[_WESTERN] - oddity[latin] < max(_CLEAR_MARGIN, oddity[latin] * 2):
        latin = _WESTERN
    if oddity[_WESTERN] < _CLEAR_MARGIN or not _mostly_runs(words):
        return latin
    if oddity[latin] == 0 and len(re.findall(rb"[A-Za-z]", words)) > len(words) // 4:
        return latin
    return _best_of(_OTHER_SCRIPTS, words) or latin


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


def _best_of(encodings: tuple[str, ...], sample: bytes) -> str | None:
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=list(encodings), preemptive_behaviour=False)
    best = min(matches, key=lambda match: _doubt(match.encoding, str(match)), default=None)
    return best.encoding if best else None


def _doubt(encoding: str, text: str) -> int:
    """Overrules charset-normalizer's order where short texts mislead it."""
    letters = "".join(re.findall(_FOREIGN_LETTER, text))
    if encoding in ("cp932", "euc_jp") and len(_HIRAGANA.findall(text)) > len(letters) // 5:
        return -1
    # KOI8-R has its capitals where its neighbours have their small letters.
    shouts = encoding == "koi8_r" and sum(map(str.isupper, letters)) > len(letters) // 2
    return int(shouts or len(_RARE_LETTER.findall(text)) > len(letters) // 5)
