"""An `Operation` to a provider-neutral `Tool`."""
