"""Conversations as a whole: listing, searching and reading them, and handing their work over.

For a hand-over, `choosing` picks the conversation, `extracting` and `lineage` read where its work
stands, and `full_text` and `core_text` put that into words.
"""
