"""The ST-GCN motion encoder of UniMTS (Zhang et al. 2024)."""
