"""Which pre-Unicode encoding a text is in.

chardet decides, except for text that reads well as Western European: on a word or two, or on
a list of names, its statistics have too little to go on.
"""

import re

_WESTERN = "cp1252"
# Not ISO-8859-2: on a short text it ties with cp1250, which far more people save in.
_CANDIDATES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("iso8859-15", "koi8-r", "cp866", "cp850", "mac-roman"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949"),
)
_WESTERN_ALPHABETS = tuple(
    frozenset(letters + letters.upper() + "ªºµ")
    for letters in (
        "äöüßé",  # German
        "àâæçéèêëîïôœùûü",  # French, Dutch
        "áéíñóúüàèòçï",  # Spanish, Catalan
        "áàâãçéêíóôõú",  # Portuguese
        "àèéìòù",  # Italian
        "åäæöøé",  # Nordic
    )
)
_FOREIGN_LETTER = r"[^\W\x00-\x7f²³¼½¾]"
_IMPLAUSIBLE = re.compile(
    r"[\x00-\x06\ufffdƒ¤¦¨¬¯¸]"
    r"|(?<=\w)[^\w\x00-\x7f\xa0\xad’‘´–—…·°×](?=\w)"  # a symbol inside a word
    r"|[¹²³¼½¾](?=[^\W\d])"
    r"|(?<=[a-z])[À-ÖØ-ÞŠŒŽŸ]"  # a capital inside a word
    r"|[^\x00-\x7f]{4}"
)
_SAMPLE_BYTES = 65536


def guess_encoding(data: bytes) -> str:
    """The likeliest encoding of `data`, which is not UTF-8."""
    if wide := _east_asian_utf16(data[:4096]):
        return wide
    first = re.search(rb"[\x80-\xff]", data)
    position = first.start() if first else 0
    start = max(position - 200, data.rfind(b"\n", 0, position) + 1)
    sample = data[start : start + _SAMPLE_BYTES]
    if _reads_as_western(sample.decode(_WESTERN, "replace")):
        return _WESTERN

    import chardet

    guess = chardet.detect(
        sample, include_encodings=_CANDIDATES, prefer_superset=True, compat_names=False
    )
    encoding = guess["encoding"] or _WESTERN
    # These two differ in a few letters only, which the wrong one shows as symbols.
    if encoding == "cp1250" and re.search(rb"[a-z][\xb1\xb6]|[\xb1\xb6][a-z]{2}", sample):
        return "iso8859-2"
    return encoding


def _east_asian_utf16(sample: bytes) -> str | None:
    """Without a mark it shows by control bytes, and by consisting of everyday characters."""
    if not re.search(rb"[\x00-\x06]", sample):
        return None
    for wide in ("utf-16-le", "utf-16-be"):
        text = sample.decode(wide, "replace")
        for national in ("gb2312", "shift_jis", "big5"):
            if len(text.encode(national, "ignore").decode(national)) > 0.95 * len(text):
                return wide
    return None


def _reads_as_western(text: str) -> bool:
    if _IMPLAUSIBLE.search(text):
        return False
    words = [word for word in re.findall(r"\w+", text) if not word.isascii()]
    # Names mix languages, so each only has to fit an alphabet by itself.
    is_names = all(word[0].isupper() for word in words)
    return all(map(_fits_one_alphabet, words if is_names else ["".join(words)]))


def _fits_one_alphabet(text: str) -> bool:
    letters = set(re.findall(_FOREIGN_LETTER, text))
    return any(letters <= alphabet for alphabet in _WESTERN_ALPHABETS)
