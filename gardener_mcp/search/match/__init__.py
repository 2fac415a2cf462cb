"""From a query to the candidates: the rows that hold its terms.

`scope` says which parts of the store are searched. `terms` makes a plan: it weighs each term by
its rarity, and adds `near_words` that are stored; `fallback` guesses at the terms still missing.
`candidates` then gathers the rows of each part's `shortlist`.
"""
