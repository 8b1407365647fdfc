"""The typed config and its composition from `conf/`."""
