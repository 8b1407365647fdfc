"""The first import of a pipeline that release 0.1.0 copied into a project. It names the way forward."""

raise SystemExit("Error: This project's pipeline is from thetalab 0.1.0. Run `thetalab upgrade` once.")
