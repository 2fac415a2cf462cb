"""The numbers that decide an order. Read each as `weights.NAME`, so a benchmark can vary it."""

# What a form is worth beside the spelling that was typed, which is worth 1.
OTHER_SPELLING = 0.8
"""The same word or name: "timezone" for "time zone", `load_user_prefs` for `loadUserPrefs`."""
RELATED_WORD = 0.65
"""Another form, a compound or a guess: "bought" for "buy", "cluster" for "clsuter"."""
PART = 0.5
"""Only some of it: `pool.py` for `lib/db/pool.py`, a word's opening, a name in a pasted error."""
