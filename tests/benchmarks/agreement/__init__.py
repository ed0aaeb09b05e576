"""A corpus of right and wrong model outputs, which judges the rule for agreement."""
