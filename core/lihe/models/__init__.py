"""The frozen networks, the device that they run on, and the cache of what they compute."""
