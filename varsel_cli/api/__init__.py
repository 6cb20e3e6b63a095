"""The functions behind the commands, which are also the Python API."""
