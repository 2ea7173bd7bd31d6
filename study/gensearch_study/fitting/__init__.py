"""Fitting the solver's settings to people, and simulated participants to try it on."""
