"""Read the table, and draw each row's part."""

from thetalab.stages import ingest

ingest()
