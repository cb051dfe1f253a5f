"""Next-click recommendations: decayed counts of what follows what, and a ranker over them."""
