import codecs
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gardener_mcp.base.decoding import decode_exactly, decode_text
from gardener_mcp.extract.formats import looks_like_text

RUSSIAN = "Счёт за ремонт крыши нужно оплатить до конца месяца, иначе будет штраф."
CHINESE = "缓存过期后重启服务，然后检查日志里有没有新的错误。我们明天再讨论这个问题。"
JAPANESE = "請求書は月末までにお支払いください。よろしくお願いします。"
LEGACY = [
    ("cp1252", "Café"),
    ("cp1252", "Größe"),
    ("cp1252", "Grüße, Größe, süß"),
    ("cp1252", "item;price\nTea;5 €"),
    ("cp1252", "Date,Description,Amount\n03/04/2025,Rent,£950.00"),
    ("cp1252", "It’s “done” – nearly… 20 °C, 3 m², ½ price"),
    ("cp1252", "Søren;Hélène"),
    ("cp1252", "José Müller;Søren Åberg;François Muñoz;João Þór;Niccolò"),
    ("cp1252", "¿Dónde está el niño? ¡Allí!"),
    ("cp1252", "A ação não é válida"),
    ("cp1252", "ÄRGER ÜBER ÖL\nDie Heizung ist seit Montag aus."),
    ("cp1250", "Proszę zapłacić rachunek za prąd do piątku, dziękuję."),
    ("cp1250", "Děkujeme za včasné zaplacení účtu, přejeme hezký den."),
    ("cp1254", "Faturayı ay sonuna kadar ödeyiniz, teşekkürler. Sağlıklı günler için."),
    ("cp1257", "Prašome apmokėti sąskaitą už elektrą iki mėnesio pabaigos, ačiū."),
    ("mac_roman", "Die Größe der Tür für das Büro ändern"),
    ("cp850", "Die Größe der Tür für das Büro ändern"),
    ("cp1251", RUSSIAN),
    ("cp1251", "name;sum\nИванов Пётр;100\nСмирнова Анна;200"),
    ("koi8_r", RUSSIAN),
    ("cp866", RUSSIAN),
    ("cp1253", "Ο λογαριασμός πρέπει να πληρωθεί μέχρι το τέλος του μήνα."),
    ("cp1255", "יש לשלם את החשבון עד סוף החודש, תודה רבה לכם."),
    ("cp1256", "يجب دفع الفاتورة قبل نهاية الشهر، شكرا لكم على التعاون."),
    ("gbk", CHINESE),
    ("big5", "快取過期後重新啟動服務，然後檢查日誌裡有沒有新的錯誤。"),
    ("shift_jis", JAPANESE),
    ("euc_jp", JAPANESE),
    ("euc_kr", "청구서는 이번 달 말까지 납부해 주시기 바랍니다. 감사합니다."),
]


@pytest.mark.parametrize(("encoding", "text"), LEGACY)
def test_legacy_encodings_are_recognised(encoding, text):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "5 €"),
        ("cp1252", "It’s “done” – naïve… 20 °C, 3 m², ½ price"),
        ("cp1252", "ÄRGER ÜBER ÖL"),
        ("iso8859_2", "Proszę zapłacić rachunek za prąd do środy, dziękuję."),
        ("iso-2022-jp", JAPANESE),
    ],
)
def test_what_cannot_be_told_from_its_bytes_is_read_when_declared(encoding, text):
    assert decode_text(text.encode(encoding), encoding) == text


@pytest.mark.parametrize("text", ["Hi", "Größe 5 €\nzwei", RUSSIAN, CHINESE + "\n", JAPANESE])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_read(text, encoding):
    assert decode_text(text.encode(encoding)) == text
    assert decode_exactly(text.encode(encoding)) == text
    assert looks_like_text(text.encode(encoding))


@pytest.mark.parametrize(
    "text", ["Hello", "Größe 5 €\nzwei", RUSSIAN, f"1. {CHINESE}\n", f"1. {JAPANESE}\n"]
)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_mark_is_told_by_its_ascii_characters(text, encoding):
    assert decode_text(text.encode(encoding)) == text
    assert looks_like_text(text.encode(encoding))


def test_big_endian_mark():
    assert decode_text(codecs.BOM_UTF16_BE + RUSSIAN.encode("utf-16-be")) == RUSSIAN


def test_utf8_that_is_cut_short_or_damaged_far_in_stays_utf8():
    assert decode_text(CHINESE.encode()[:-1]) == CHINESE[:-1] + "\ufffd"
    log = "Größe geprüft\n" * 2000
    assert decode_text(log.encode() + b"caf\xe9 Gr\xc3\xb6\xc3\x9fe") == log + "caf\ufffd Größe"


@pytest.mark.parametrize(
    "text",
    [
        "hello\0world!",
        "a\0b\0\x1b[31mfailed\x1b[0m\0",
        "the log shows \x1b$B and \x1b(B",
        "a\0b\0Größe\0c\0",
        "\x1b[31mfailed\x1b(B\x1b[m\0 twice\0",
        "Größe \x1b[1m\0\0\0\0\0\0\0\0",
        "a\0b\0" + "plain line\n" * 50_000 + RUSSIAN,
        "plain line\n" * 50_000 + "é",
        '<meta charset="koi8-r">Größe',
        "C++ and a+b-c, ~{not Chinese~}",
    ],
    ids=lambda text: repr(text[:20]),
)
def test_valid_utf8_is_never_taken_for_something_else(text):
    assert decode_text(text.encode()) == text


def test_utf8_is_read_without_loading_chardet():
    code = (
        "import sys; from gardener_mcp.base.decoding import decode_text;"
        r"decode_text(b'\xef\xbb\xbf\x1b[1m\xc3\xa9\0'); print('chardet' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


@pytest.mark.parametrize("data", [b'name = "caf\xe9"', b"caf\xe9", RUSSIAN.encode("cp1251")])
def test_an_exact_reading_does_not_guess(data):
    with pytest.raises(UnicodeError):
        decode_exactly(data)


def test_an_accent_far_into_a_file_decides():
    assert decode_text(b"plain line\n" * 200_000 + RUSSIAN.encode("cp1251")).endswith(RUSSIAN)


def test_line_ends_become_newlines():
    assert decode_text(b"a\r\nb\rc\n") == "a\nb\nc\n"
    assert decode_text(b"a\r\nb\r", keep_line_ends=True) == "a\r\nb\r"


def test_a_declared_encoding_settles_only_what_is_open():
    assert decode_text("Да".encode("koi8_r"), "KOI8-R") == "Да"
    assert decode_text("Größe".encode(), "iso-8859-1") == "Größe"
    assert decode_text("5 €".encode("cp1252"), "iso-8859-1") == "5 €"
    assert decode_text("Größe".encode("cp1252"), "no-such-encoding") == "Größe"
    assert decode_text("Größe".encode("cp1252"), "utf-8") == "Größe"
    assert decode_text("①請求書".encode("cp932"), "Shift_JIS") == "①請求書"


def test_binary_is_not_text():
    assert not looks_like_text(bytes(range(256)) * 8)
    assert not looks_like_text(bytes(4096))


@given(st.binary())
def test_any_bytes_give_storable_text(data):
    assert b"\r" not in decode_text(data).encode("utf-8")
