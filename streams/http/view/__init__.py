"""What the server knows. It is built from published records alone, and a request only reads it."""
