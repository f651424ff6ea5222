"""Learning from weak labels and corrections."""
