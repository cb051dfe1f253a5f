"""The systems of Chen et al. (2017), which judge a session once it is over. They are the live model's yardstick."""
