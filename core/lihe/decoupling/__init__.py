"""Stage one: from an expression to its phrases, or to "nothing matches"."""
