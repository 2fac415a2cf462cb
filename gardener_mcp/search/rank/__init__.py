"""From the candidates to an order.

`relevance` scores each candidate's text, less for `echoes` of the query. `cutoff` says which are
hits, and `signals` scales their scores by what lies outside the text. `answers` adds the turns
that close a reply, and `order` sorts them all.
"""
