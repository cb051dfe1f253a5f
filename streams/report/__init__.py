"""The repeat-buying analysis of a stored state, as one page."""
