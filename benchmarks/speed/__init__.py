"""Search speed beside the plain pipeline and an earlier release."""
