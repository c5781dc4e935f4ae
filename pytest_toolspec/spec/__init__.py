"""Files to frozen `Operation` values. The OpenAPI versions differ only in here."""
