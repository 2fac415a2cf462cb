"""Folding small files together, and replacing those that hold purged text."""

import random
import shutil

from gardener_mcp.devices import own_files, tidying
from gardener_mcp.store.tables.sharing import OwnFile
from support.devices import settle
from support.toy_cargo import in_folder, offered_to, say, words

MANY = [f"word {number:02}" for number in range(20)]


def test_a_reader_that_has_the_parts_does_not_take_the_fold_in(pair, another):
    laptop, desk = pair
    for word in MANY:
        say(laptop, word)
        assert desk.sync().problems == ()
    assert len(laptop.files()) < 10
    assert offered_to(desk) == in_folder(desk) == MANY
    assert offered_to(laptop) == []
    attic = another("attic")
    assert attic.join(desk.garden.devices_key()).problems == ()
    assert words(attic).all() == MANY


def test_a_reader_that_sees_the_deletion_before_the_fold_loses_nothing(pair, tmp_path):
    laptop, desk = pair
    say(laptop, *MANY[:3])
    desk.garden.devices()  # It has seen these files, but not taken them in.
    say(laptop, *MANY[3:9])
    fold = laptop.files()[0]
    fold.rename(tmp_path / "late")
    assert desk.sync().problems[0].startswith("Missing from laptop: files 2 to 8.")
    (tmp_path / "late").rename(fold)
    assert (desk.sync().problems, words(desk).all()) == ((), MANY[:9])


def test_a_year_leaves_hundreds_of_files_and_rewrites_each_byte_a_few_times():
    """60,000 rounds of some kilobytes each, and now and then a large file."""
    chance = random.Random(1)
    full, files, sent, rewritten = 0, [], 0, 0
    for number in range(1, 60_001):
        size = chance.randrange(5_000_000) if number % 1_000 == 0 else chance.randrange(600, 20_000)
        files.append(OwnFile("", number, "", number, number, size))
        sent += size
        while parts := tidying.next_fold(files):
            start, size = files.index(parts[0]), sum(part.size for part in parts)
            assert size <= own_files.FULL_BYTES
            files[start : start + len(parts)] = [parts[0]._replace(last=parts[-1].last, size=size)]
            rewritten += size
        if len(files) > 1 and files[0].size + files[1].size > own_files.FULL_BYTES:
            full, files = full + 1, files[1:]  # It is never folded again, and would slow the test.
    assert full + len(files) < 200
    assert rewritten < 7 * sent


def test_a_purge_leaves_the_files_of_each_device_that_learns_of_it(pair, another):
    laptop, desk = pair
    say(laptop, "secret", *MANY[:10])
    desk.sync()
    untouched = laptop.files()[1:]
    say(desk, "!secret")
    [problem] = desk.garden.devices().problems
    assert "is still in 1 file of laptop" in problem
    laptop.sync()
    assert in_folder(laptop) == ["!secret", *MANY[:10]]
    assert laptop.files()[1:] == untouched
    assert desk.sync().problems == desk.garden.devices().problems == ()
    assert offered_to(desk) == ["secret", *MANY[:10]]
    assert another("attic").join(desk.garden.devices_key()).problems == ()


def test_a_replaced_file_goes_with_its_copies_even_if_the_carrier_brings_it_back(pair):
    laptop, desk = pair
    say(laptop, "secret")
    path = laptop.files()[-1]
    content, device = path.read_bytes(), laptop.id
    shutil.copy(path, path.with_stem(f"{path.stem} (1)"))
    path.with_stem(f"{path.stem} (2)").write_bytes(content[:-1])
    say(laptop, "!secret")
    assert in_folder(laptop) == ["!secret"]
    path.write_bytes(content)
    settle(laptop, desk)
    assert (in_folder(laptop), laptop.id) == (["!secret"], device)
