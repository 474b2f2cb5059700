"""The small tables that people type beside their recordings: participants, recordings and labels."""
