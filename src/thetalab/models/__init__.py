"""Linear models, networks and kernel machines."""
