"""How far an answer is from the truth. Every verdict rests on this package.

`statement` presents a problem of either kind as a program, and `points` an answer as one vector.
`reference` holds the proved answer, and `projection` finds the nearest of many minimizers. `scale`
says how large an error counts as 1, from the program's `rows`, and `accuracy` turns that into
digits. `conditioning` estimates how many digits floats could reach.

It imports nothing else of `validation` but the time limit, so no diagnosis can sway a verdict.
"""
