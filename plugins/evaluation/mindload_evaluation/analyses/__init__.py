"""The paper's analyses, each an evaluator, and the study that runs them together."""
