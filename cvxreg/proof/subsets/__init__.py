"""L0: a search over subsets whose every bound is proved."""
