"""The sign-in gate and the parts that pages share."""
