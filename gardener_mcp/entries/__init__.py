"""Reading, writing and forgetting single entries, with the rules that hold at every door."""
