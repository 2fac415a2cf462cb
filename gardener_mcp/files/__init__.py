"""Files: absorbing them, observing the garden, and writing entries back out."""
