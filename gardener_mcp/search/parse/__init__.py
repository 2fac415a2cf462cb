"""From the text and the filters that were typed to a query and a selection. Reads no store.

`query.parse` is the way in. It takes out the `negation`s and a date (`periods`), drops the small
`words`, and gives each term its `spellings`. `speakers` marks the terms that name an agent.
`filters` checks the other arguments of a search, with `bounds` for `since` and `until`.
"""
