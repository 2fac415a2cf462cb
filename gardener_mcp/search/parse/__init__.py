"""From the text and the filters that were typed to a query and a selection. Reads no store.

`query.parse` is the way in. Of one of the `pastes` it keeps the telling lines. Of any other text it
takes out the `negation`s and a date (`periods`), drops the small words of its language
(`languages`), gives each term its `spellings`, and marks the arguments of `commands`. `speakers`
marks the terms that name an agent, and `topic` says whether any is left to look for.
`filters` checks the other arguments of a search, with `bounds` for `since` and `until`.
"""
