"""What `io.output` needs to write into a folder without harm to the user's files."""
