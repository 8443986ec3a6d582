# Each command is built in this folder, so that build/cmd holds all four.
