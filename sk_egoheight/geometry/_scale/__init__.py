"""From ratios to centimetres: priors, cues, their fusion, and learning from labels."""
