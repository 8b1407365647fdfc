"""A file per penalty. Each defines `SMOOTH` and `build`, whose parameters are its config keys."""
