"""The `lihe` commands. Each imports its part of the library only when it runs, so that `--help` is quick."""
