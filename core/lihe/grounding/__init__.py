"""Stage two: from a phrase to its box."""
