"""Detectors, the weighing of their evidence, and the steps that accepted repairs become."""
