"""Statistics that more than one job needs, called as `stats.mean` and the like. What cannot be computed is NaN."""

from ambulo.stats.classification import Calibration, ReliabilityCurve, auroc, average_precision, calibration, platt
from ambulo.stats.descriptive import BOOTSTRAP_DRAWS, Numbers, bootstrap_interval, finite, mean, sd
from ambulo.stats.differences import PairedDifference, holm, paired_difference, welch_p
from ambulo.stats.reliability import Agreement, agreement, icc
