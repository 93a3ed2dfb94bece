"""The limits on a solve's time and memory.

All that this package does is raise an error, or say which of two sound methods is quicker. It hands
back no number that a proof uses, so the proof does not trust it. Any package may import it, and it
imports just `errors`.
"""
