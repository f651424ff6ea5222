"""English as both stages read it: words, a phrase's parts, and the words that a team has taught."""
