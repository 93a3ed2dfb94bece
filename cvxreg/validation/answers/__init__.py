"""Read an answer as it is handed in.

Whatever printed it, the text is cut into `tokens`, and those into `fields`: numbers under a label.
`placing` then finds the fields that hold the model's coefficients, by the `labels` or by their
count, and passes over the rest. It refuses what it could read in two ways.
"""
