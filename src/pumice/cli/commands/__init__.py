"""The commands, a file for each family. Each is a few lines over the library function of its name."""
