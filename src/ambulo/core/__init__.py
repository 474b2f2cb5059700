"""Recordings, studies, people, measures, intervals and errors: what every other layer speaks of."""
