"""The parts of the library, joined into the jobs that the page, the command line and Python all call."""
