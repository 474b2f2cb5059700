"""What the person was doing. It lies under the jobs, since every job needs it."""
