"""Files in, recordings out, and outputs written safely."""
