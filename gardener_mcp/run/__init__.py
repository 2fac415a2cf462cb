"""Running tool entries: the gate, the approvals and the child process."""
