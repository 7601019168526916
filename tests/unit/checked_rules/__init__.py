"""Rules whose verdicts are known, to test the checker."""
