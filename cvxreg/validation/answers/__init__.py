"""Read an answer as it is handed in.

Whatever printed it, the text is cut into `tokens`, and those into `fields`: numbers under a label.
The model's coefficients are then found `by_name` or `by_position`, and the rest is passed over.
What could be read in two ways is refused.

Of the rest of `validation`, it imports only `measure/`.
"""
