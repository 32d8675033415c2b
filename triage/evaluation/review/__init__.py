"""Whether a model is fit to use."""
