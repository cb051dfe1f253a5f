"""What Clickwake is measured against. Each is a script that imports nothing from this project."""
