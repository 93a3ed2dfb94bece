"""What a `Solution` keeps of its problem, and the file in which it is saved.

A `description` is all of a problem but its data, for which a `fingerprint` stands. `document`
writes and reads the saved file, by way of `terms` and `schema`. A `recipe` says how a table became
the loss, `new_data` follows it on a later table, and `matching` lines any data up with the fit's
columns. `files` and `strict_json` serve every file that cvxreg writes.

This package solves nothing. It may import `model` and the packages that `model` may import.
"""
