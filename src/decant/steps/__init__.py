"""Steps: options, and a call into the packages below."""
