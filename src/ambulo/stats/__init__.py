"""Statistics that more than one job needs, called as `stats.mean` and the like. What cannot be computed is NaN."""

from ambulo.stats.arms import ArmContrast, ArmEffects, Covariate, arm_effects
from ambulo.stats.classification import Calibration, ReliabilityCurve, auroc, average_precision, calibration, platt
from ambulo.stats.correlation import Coefficient, Correlation, correlation
from ambulo.stats.descriptive import BOOTSTRAP_DRAWS, Numbers, bootstrap_interval, finite, mean, sd
from ambulo.stats.differences import PairedDifference, holm, paired_difference, welch_p
from ambulo.stats.paired import crossover_effect, paired_effect
from ambulo.stats.power import people_for_paired, people_per_arm, sd_interval, t_test_power
from ambulo.stats.regression import Effect
from ambulo.stats.reliability import Agreement, Retest, agreement, icc, retest
