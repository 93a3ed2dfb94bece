"""The two files that keep an answer, and `verify`, which checks either.

A saved solution holds an answer, its terms and a hash of its data. `document` writes and reads it,
by way of `description`, `terms`, `schema` and `fingerprint`, and `matching` lines new data up with
its columns. A proof file holds the data too, with a certificate. `export` and `proof_file` make it.

This package may import `solving`, `model`, `tables` and those before them, but no search.
"""
