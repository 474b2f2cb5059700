"""From a format's raw blocks to recordings: sites, SI units and one rising clock, whatever the format."""
