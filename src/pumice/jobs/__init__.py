"""One function a command. These are the library's public functions."""
