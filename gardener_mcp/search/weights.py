"""The numbers that decide a ranking. docs/reference/benchmarks.md has what each of them gains.

Read them as `weights.NAME` when they are needed, so that a benchmark can switch one off.
"""

# What a form is worth beside the spelling that was typed, which is worth 1.

OTHER_SPELLING = 0.8
"""The same word or name: "timezone" for "time zone", `load_user_prefs` for `loadUserPrefs`."""
RELATED_WORD = 0.65
"""Another form, a compound or a guess: "bought" for "buy", "cluster" for "clsuter"."""
PART = 0.5
"""Only some of it: `pool.py` for `lib/db/pool.py`, a word's opening, a name in a pasted error."""
VAGUE = 0.5
"""What a word such as "fix" or "use" is worth beside another that is as rare."""

# How often a term occurs in a row. Lengths and distances are in words.

LENGTH_EFFECT = 0.75
"""BM25's b: how much less an occurrence counts in a longer text."""
USUAL_LENGTH = 50
"""The length at which an occurrence counts once."""
IN_TITLE = 3.0
"""What an occurrence in a name, title or tag counts for, whatever the length."""
PRESENCE = 0.2
"""The share of its worth that a term gives by occurring at all."""
CLOSE = 0.2
"""The share of their mean worth that two neighbouring terms gain by standing together."""

# Conversations.

NEIGHBOUR = 0.3
"""What a turn's words count for in the two turns on either side, and its meaning in one."""
AFTER_A_QUESTION = 0.9
"""What a question's words count for in the turn after it."""
CONVERSATION = 0.2
"""The share that a turn or action gains of the best that its conversation has for each term."""
BREVITY = 0.06
"""The exponent by which a turn loses that is shorter than usual, and not the user's."""
ASKS = 0.85
"""The factor on a turn that ends with a question, and is not the user's."""
TELLS_WHEN = 1.3
"""The factor on a turn that names a time, if the query asks when."""
ECHO = 0.25
"""The factor on a turn that only asks what the query asks."""
COPY = 0.25
"""The factor on a turn or action that repeats a better one, but for its numbers."""
CROWDED = 0.05
"""The factor on each further half page of hits from one conversation."""

# Factors for what lies outside the text.

NOTE = 1.9
"""A note was written to be found, so it counts for more than a turn with the same words."""
SHIPPED = 0.7
"""On an entry that came with the program."""
INEXACT = 0.65
"""On a row with none of the query's exact strings, such as a path."""
OTHER_SPEAKER = 0.6
"""On a row that is not by the person or agent whom the query names."""
OTHER_TIME = 0.45
"""On a row that is not of the time which the query names."""
OTHER_PROJECT = 0.85
"""On a row of another project than the caller's; half the loss on a global one."""
PINNED = 1.25
"""On a pinned entry."""
MEMORY_WEIGHT = 0.4
"""How far a memory's weight, from 0 to 1, moves its score."""
CORRECTION = 0.75
"""The share of an older note's score at which a newer version of it comes first."""

# What is a hit, and when the topic is not stored.

LEAST_COVERAGE = 0.15
"""A hit holds at least this share of what the best one holds."""
MOST_MISSING = 0.3
"""The topic is not stored if words that occur nowhere have this share of the query's worth."""
LEAST_TOGETHER = 0.5
"""Nor is it stored if no row, with its neighbours, holds this share."""

# Search by meaning. A similarity is 0 for unrelated texts and 1 for equal ones.

MEANING = 1.5
"""What a similarity of 1 adds to a score, times the share of the query that the best hit lacks."""
LEAST_MEANING = 0.05
"""What it adds even if a hit holds every word."""
LOOSELY_RELATED = 0.18
"""The least similarity that makes a hit without a word of the query."""
RELATED = 0.3
"""What the closest row needs for there to be such hits, unless words fill a page."""
BEHIND_THE_CLOSEST = 0.15
"""How far below that row the others may then be."""
CLOSE_BY_CHANCE = 0.065
"""Times the logarithm of the number of passages: the similarity that shows a topic is stored."""
SURELY_RELATED = 0.6
"""The similarity that shows it in a store of any size."""
RERANKED = 20
"""How many of the best hits the reranker reads."""
ANSWERING = 0.05
"""The exponent on the odds that the reranker gives a hit, which are a factor on its score."""
