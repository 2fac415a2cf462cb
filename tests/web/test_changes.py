"""The history of an entry and the log of runs, over plain HTTP."""

import re

from support.browser import running_viewer, words

NOISY = """```python
def execute(input):
    for number in range(1, 2001):
        print(f"copied file {number} of 2000")
    raise OSError("the disk is full")
```"""


def latest_change(viewer, name):
    page = viewer.get("/history", name=name)
    return re.search('class="timeline">.*?</li>', page, re.DOTALL)[0].replace(' dir="auto"', "")


def test_one_word_in_a_long_line_is_shown_with_little_around_it(viewer, garden):
    filler = " ".join(f"word{number}" for number in range(900))
    garden.put("long", f"{filler}\n{filler} on Monday at {filler}")
    garden.put("long", f"{filler}\nA new line.\n{filler} on Friday at {filler}")
    change = latest_change(viewer, "long")
    assert re.findall("<(?:del|ins)>(.*?)<", change) == ["Monday", "Friday"]
    assert len(words(f"<main>{change}</main>")) < 600


def test_a_change_is_marked_in_a_script_without_spaces(viewer, garden):
    for day in "一五":
        garden.put("plan", f"我们在星期{day}发布新的版本")
    assert re.findall("<(?:del|ins)>(.*?)<", latest_change(viewer, "plan")) == ["一", "五"]


def test_tags_and_a_status_show_what_left_and_what_came(viewer, garden):
    many = [f"subject-number-{number}" for number in range(20)]
    garden.put("note", "Text.", tags=[*many, "draft"])
    garden.put("note", tags=[*many, "<final>"])
    assert "<dt>tags</dt><dd><del>draft</del> <ins>&lt;final&gt;</ins>" in latest_change(
        viewer, "note"
    )

    garden.task("ship", "Ship it.")
    garden.task("ship", status="done", note="It is out.")
    change = latest_change(viewer, "ship")
    assert "<dt>status</dt><dd><del>open</del> → <ins>done</ins>" in change
    assert "<dt>note</dt><dd><span>It is out.</span>" in change


def test_the_history_offers_to_go_back_to_each_earlier_revision(viewer, garden):
    for text in ("One.", "Two.", "Three."):
        garden.put("count", text)
    forms = re.findall(
        'action="/revert">.*?</form>', viewer.get("/history", name="count"), re.DOTALL
    )
    to_second, to_first = (dict(re.findall('name="(.*?)" value="(.*?)"', form)) for form in forms)
    assert (to_second["chosen"], to_first["chosen"]) == ("2", "1")
    viewer.post("/revert", **to_first)
    assert garden.get("count").content == "One."
    with running_viewer(read_only=True) as reader:
        assert "/revert" not in reader.get("/history", name="count")
    garden.forget("count")
    assert "/revert" not in viewer.get("/history", name="count")


def test_a_long_run_that_failed_shows_its_start_and_its_end(viewer, garden):
    garden.put("copy", NOISY, "tool")
    garden.allow("copy")
    garden.run("copy", confirm=True)
    page = viewer.get("/tools")
    in_sight = words(re.sub("<details>.*?</details>", "", page, flags=re.DOTALL))
    for part in ("the disk is full", "copied file 1 of", "copied file 2000 of"):
        assert part in in_sight
    assert in_sight.count("copied file") < 30
    assert re.search(r"of 2000\n\[… [\d,]+ characters left out …\]\ncopied", page)
