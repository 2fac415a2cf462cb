"""One module for each view: it reads the address and gathers what its template shows."""
