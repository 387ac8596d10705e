"""Counts of labels in; estimates, intervals and plans out."""
