"""Open sessions, and what they leave when they close."""
