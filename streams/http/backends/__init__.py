"""Where the view gets its records, and where posted events go."""
