"""Finding entries: one ranked search over the written, shipped and observed files.

`engine.find` is the way in. It takes a query through `parse`, `match` and `rank`, with `semantic`
where the owner has turned that on, and shows each hit by one of its `snippets`. A query that names
no topic is answered by `browsing` instead. `glance` answers what needs no ranking.

The words of this package:

- A *term* is a word or a phrase of the query, and a *form* is one way to spell it. Its *pattern*
  is what the index is asked for.
- A form's *worth* grows with its rarity. A *telling* term can make a hit; a *vague* one only adds
  to a score. A *filler* is a small word, and is not looked for.
- A *part* is the selected rows of one kind: written, shipped, observed notes or conversations.
  In ranking, a *note* is any row that is not part of a conversation.
- A *candidate* is a row that gets a score, and a *hit* is one that is returned.
"""
