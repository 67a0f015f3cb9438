"""Everything that a person reads: repros, issue texts, the terminal, report files."""
