import itertools
import json
import struct
import tracemalloc

import pytest
import zstandard
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from gardener_mcp import InvalidInputError
from gardener_mcp.base import limits
from gardener_mcp.devices.folder import envelope, keys
from gardener_mcp.devices.folder.envelope import Header, Letter, Manifest, Packed, UnopenedError

KEY = bytes(range(32))
TIME = "2026-03-01T09:00:00.000Z"
HEADER = Header("01" * 8, "02" * 16, 9, 3, 7)
MANIFEST = {"name": "laptop", "joined": TIME, "wrote": TIME}
A, B = "a" * 16, "b" * 16
PARCELS = [Packed(A, "words", b"walrus\r\n"), Packed(B, "x", b"")]
LETTER = Letter(HEADER, Manifest(**MANIFEST), PARCELS)


def as_documented(compressed, numbers=(9, 3, 7)):
    """A file made by the manual's description, with none of the product's code."""
    key_id = HKDF(SHA256(), 8, None, b"gardener-mcp key id").derive(KEY)
    header = b"\0gardener\0\0\1" + key_id + b"\1" * 8 + b"\2" * 16 + struct.pack(">QQQ", *numbers)
    file_key = HKDF(SHA256(), 32, b"\2" * 16, b"gardener-mcp file").derive(KEY)
    return header + AESGCM(file_key).encrypt(bytes(12), compressed, header)


def body(rest=b"", **changes):
    index = json.dumps(MANIFEST | changes).encode()
    return zstandard.compress(struct.pack(">I", len(index)) + index + rest)


@pytest.fixture
def unseal(tmp_path):
    numbers = itertools.count()

    def read(content):
        path = tmp_path / str(next(numbers))
        path.write_bytes(content)
        return envelope.unseal(path, KEY)

    return read


def test_a_file_holds_its_parcels_and_shows_nothing_of_them(unseal):
    sealed = envelope.seal(LETTER, KEY)
    header, manifest, parcels = unseal(sealed)
    assert (header, manifest.name, parcels) == (HEADER, "laptop", LETTER.parcels)
    assert not any(word in sealed for word in (b"walrus", b"laptop", b"words", b"2026"))


def test_the_documented_form_is_read_and_unknown_keys_are_ignored(unseal):
    letter = unseal(as_documented(body(b"abc", parcels=[[A, "a", 1], [B, "b", 2]], colour="red")))
    assert (letter.header, letter.parcels) == (HEADER, [(A, "a", b"a"), (B, "b", b"bc")])


def test_no_byte_can_be_changed_cut_off_or_added(unseal):
    sealed = envelope.seal(LETTER, KEY)
    for position, byte in enumerate(sealed):
        for changed in (
            sealed[:position],
            sealed[:position] + bytes([byte ^ 1]) + sealed[position + 1 :],
            sealed + bytes([byte]),
        ):
            with pytest.raises(UnopenedError):
                unseal(changed)


@pytest.mark.parametrize(
    "content",
    [
        as_documented(b"not compressed"),
        as_documented(zstandard.compress(b"")),
        as_documented(body(b"abc", parcels=[[A, "a", 4]])),
        as_documented(body(b"abc", parcels=[[A, "a", -1], [B, "b", 4]])),
        as_documented(body(name="two\nlines")),
        as_documented(body(wrote="soon")),
        as_documented(body(wrote="0001-01-01T00:00:00+10:00")),
        as_documented(body(knows=[{"id": "../up", "name": "a", "joined": TIME, "last": 1}])),
        as_documented(body(), numbers=(9, 7, 3)),
        as_documented(body(), numbers=(2**63, 1, 1)),
    ],
    ids=range(10),
)
def test_an_authentic_file_that_makes_no_sense_is_refused(unseal, content):
    with pytest.raises(UnopenedError):
        unseal(content)


@pytest.mark.parametrize("states_its_size", [True, False])
def test_a_file_that_expands_too_far_is_refused_before_it_does(unseal, states_its_size):
    compressor = zstandard.ZstdCompressor(write_content_size=states_its_size)
    bomb = as_documented(compressor.compress(bytes(limits.DEVICE_EXPANDED_BYTES + 1)))
    tracemalloc.start()
    try:
        with pytest.raises(UnopenedError, match="expands to more than 64,000,000 bytes"):
            unseal(bomb)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_a_file_that_is_too_large_is_refused(tmp_path):
    with (tmp_path / "file").open("wb") as file:
        file.write(envelope.seal(LETTER, KEY))
        file.truncate(limits.DEVICE_FILE_BYTES + 1)
    with pytest.raises(UnopenedError, match="larger than 64,000,000 bytes"):
        envelope.unseal(tmp_path / "file", KEY)


def test_a_key_is_read_as_people_copy_it():
    text = keys.as_text(KEY)
    for copied in (f" {text}\r\n", text.upper(), f"{text[:30]}\n  {text[30:]}"):
        assert keys.from_text(copied) == KEY


def test_every_slip_in_a_key_is_noticed_and_the_error_does_not_repeat_it():
    text = keys.as_text(KEY)
    for position, letter in enumerate(text):
        for slip in ("", "b" if letter == "a" else "a", "0", "ü"):
            with pytest.raises(InvalidInputError, match="devices key") as error:
                keys.from_text(text[:position] + slip + text[position + 1 :])
            assert text[10:20] not in str(error.value)
