"""Files on disk: run folders, saved cases and YAML."""
