# The features in their own units.
name: none
