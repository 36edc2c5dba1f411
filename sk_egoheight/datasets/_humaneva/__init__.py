"""The HumanEva data set."""
