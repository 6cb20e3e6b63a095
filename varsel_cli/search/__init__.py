"""The run loop, the algorithms and the exact solver."""
