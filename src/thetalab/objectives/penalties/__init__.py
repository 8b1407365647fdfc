"""A file per penalty. Each defines `SMOOTH` and `build`."""
