"""Turn a failing case into a finding that a maintainer can act on."""
