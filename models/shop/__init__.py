"""A simulated shop whose truth is known. Items are numbers from 0, and times count from the first midnight."""
