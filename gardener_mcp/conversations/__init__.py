"""Conversations: listing and reading them, and handing one over to another agent.

A hand-over is made in three steps: `choosing` finds the conversation, `extracting` reads where
its work stands, and `wording` fits that into a text.
"""
