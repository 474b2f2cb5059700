"""Measures freezing after the fact: unlike a cue, it sees both ways in time, and uses every sensor that helps."""
