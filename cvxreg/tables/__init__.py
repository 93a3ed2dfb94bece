"""From files and frames to a model's columns, for Python and the command alike.

What is decided is logged. What is ambiguous is refused, with the option that settles it.
"""
