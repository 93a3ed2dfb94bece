"""Read tables as people save them: bytes to text, text to cells, cells to numbers or categories.

What is decided is said on standard error. What is ambiguous is refused, with the flag that
settles it.
"""
