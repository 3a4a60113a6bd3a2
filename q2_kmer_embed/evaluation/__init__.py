"""The design of a study, its splits, and the measures, controls and tests of accuracy."""
