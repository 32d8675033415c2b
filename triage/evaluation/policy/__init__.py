"""What a policy would have done to past stays."""
