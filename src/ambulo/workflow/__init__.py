"""What every job does alike: load an experiment, split, train, tune and write an outcome."""
