"""The command line: it parses arguments, calls the core and prints."""
