"""From the candidates to an order. All numbers that decide it are in `search/weights.py`.

`relevance` scores each candidate's text, less for `echoes` of the query. `cutoff` says which are
hits, `signals` scales their scores by what lies outside the text, and `order` sorts them. `absence`
says whether the topic is stored at all.
"""
