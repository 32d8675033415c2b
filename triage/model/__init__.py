"""Terms and priors as data, and a fitted model that scores with NumPy."""
