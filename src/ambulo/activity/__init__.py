"""What the person was doing. It lies under the jobs, since every job needs it.

Each job still calls these functions on its own resampled signal. `workflow/scanning.py` is where one reading of a
recording reaches all jobs, and so the place to find its activity once and hand it to their collectors.
"""
