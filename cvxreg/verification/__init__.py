"""`export_proof` and `verify`: keep a proof, and check what was kept.

`export` solves a problem and writes its proof file. `proof_schema` says what such a file holds,
`proof_writing` and `proof_reading` turn a certificate into one and back, and `proof_text` puts its
program into words. `verify` checks a proof file, or hands a saved solution to `solutions`, which
proves it again and asks `agreement` whether its names fit. Both give a `verdict`.

This package may import `Problem` and all that it rests on, but not `search` itself.
"""
