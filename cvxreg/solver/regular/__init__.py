"""The search for a face with no ties, in float64 arrays. It builds no p×p matrix on wide data."""
