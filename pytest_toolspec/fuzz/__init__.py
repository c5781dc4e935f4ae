"""Fuzzing: draw the call that a model means, vary it by habit, and judge what arrives."""
