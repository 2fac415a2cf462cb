"""How the doctor tells a hook that no agent is listening."""

TRIAL_FIELD = "gardener_trial"
"""In an event, it asks for the brief as a sign of life, and for no record of that."""
