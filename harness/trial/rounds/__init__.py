"""The rounds of the Builder and the Adversary."""
