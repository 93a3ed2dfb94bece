"""From files and frames to a model's columns, for Python and the command alike.

`files` turns a file of any format into a `Table`, and `frames` does so for a data frame. `choices`
settles what the user asked of it into a `recipe`, whose `design` makes the dummies and monomials.
`new_data` follows the same recipe on a later table.

What is decided is logged. What is ambiguous is refused, with the option that settles it. This
package may import `model` and `arithmetic`, and it solves nothing.
"""
