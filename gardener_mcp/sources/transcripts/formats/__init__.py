"""One module per transcript format, named after it. Each defines a `Format` class."""
