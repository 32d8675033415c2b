"""What has changed since a model was fitted."""
