"""Exact products, enclosures and rounding. Nothing here knows of regression."""
